"""Creating and editing a project."""

from typing import Any

from django.contrib import messages
from django.forms import BooleanField
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from pages.frame import forms
from pages.frame.access import PageRequest, page
from pages.work.budget_form import BudgetForm
from tracker.api.projects import create_project, update_project
from tracker.lookups import find_project
from tracker.permissions import check_manages


class ProjectForm(BudgetForm):
    name = forms.Line()
    key = forms.Line(help_text="2 to 10 capitals or digits, as in WEB-12. It can never change.")
    description = forms.Paragraphs(rows=6, help_text="Markdown.")
    lead = forms.Choice(required=False, help_text="Manages this project, as Owners and Admins do.")
    phases = forms.Lines(help_text="One a line, in order. An agent's plan replaces them.")
    default_branch = forms.Line(
        required=False,
        help_text="Only failures on it make tasks. If empty, main or master, until dibs report "
        "learns it from the repository.",
    )
    repository_url = forms.Line(
        required=False, label="Repository", help_text="Its web address, for links to diffs."
    )
    agent_review = BooleanField(
        required=False, label="Agents review each other’s work, and none finishes its own"
    )
    review_unblocks = BooleanField(
        required=False, label="A blocker that is in review no longer blocks"
    )
    footprints = BooleanField(
        required=False,
        initial=True,
        label="Agents send the paths and line numbers that they change, to foresee conflicts",
    )

    def values_of(self, row: Any) -> dict[str, Any]:
        return super().values_of(row) | {"lead": str(row.lead or "")}

    def set_up(self) -> None:
        names = {*forms.member_names(self.request.workspace), self.initial.get("lead", "")} - {""}
        self.offer("lead", sorted(names), "Nobody")
        self.fields["name"].widget.attrs["autofocus"] = not self.is_bound
        self.order_fields([name for name in self.fields if name not in BudgetForm.base_fields])
        if self.is_edit:
            del self.fields["key"]

    def clean_key(self) -> str:
        return str(self.cleaned_data["key"]).upper()


@page
def new_project(request: PageRequest) -> HttpResponse:
    create_project.permission(request.actor)
    form = ProjectForm(request, initial={"lead": str(request.member)})
    if project := form.submit(create_project):
        messages.success(request, f"Created {project['key']}.")
        return redirect("project", project["key"])
    context = {"heading": "New project", "submit": "Create project", "cancel": "/projects"}
    return forms.form_page(request, "form.html", form, **context)


@page
def edit_project(request: PageRequest, key: str) -> HttpResponse:
    project = find_project(request.actor, key.upper())
    check_manages(request.actor, project, "edit it")
    form = ProjectForm(request, editing=project)
    if form.submit(update_project, project=project.key):
        messages.success(request, f"Saved {project.key}.")
        return redirect("project", project.key)
    context = {"heading": f"Edit {project.key}", "cancel": f"/projects/{project.key}"}
    return forms.form_page(request, "form.html", form, **context)


urlpatterns = [
    path("projects/new", new_project, name="new-project"),
    path("projects/<key>/edit", edit_project, name="edit-project"),
]
