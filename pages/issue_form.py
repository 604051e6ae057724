"""Filing and editing an issue."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from pages.frame import forms
from pages.frame.access import PageRequest, page
from tracker.api.issues import create_issue, update_issue
from tracker.lookups import find
from tracker.models import Issue, Priority, Project


class IssueForm(forms.OperationForm):
    project = forms.Choice()
    title = forms.Line()
    description = forms.Paragraphs(
        rows=10, help_text="Markdown. The agent that takes it reads this."
    )
    kind = forms.Choice(choices=Issue.Kind.choices, required=False)
    priority = forms.Choice(choices=[("", "None"), *Priority.choices], required=False)
    assignee = forms.Choice(required=False, help_text="Any agent puts it in the inbox.")
    labels = forms.Words(help_text='With commas between them. Quote one that has a comma: "a, b".')
    feature = forms.Line(required=False, help_text="A new name makes a feature.")
    due_at = forms.Due()
    blocked_by = forms.Words(help_text="Refs of issues to finish first, such as WEB-3, WEB-7.")
    parent = forms.Line(required=False, help_text="The issue that this is a part of.")
    duplicate_of = forms.Line(required=False, help_text="Naming its original cancels it.")
    discovered_from = forms.Line(required=False, help_text="The work during which it was found.")
    on_hold = forms.Line(required=False, help_text="A reason keeps it out of the inbox.")
    repro_command = forms.Paragraphs(rows=2, label="Command", help_text="Stored, never run.")
    repro_steps = forms.Paragraphs(rows=3, label="Steps")
    repro_links = forms.Lines(label="Links", help_text="One a line.")

    def set_up(self) -> None:
        workspace = self.request.workspace
        is_child = self.initial.get("parent") and not self.is_edit
        assignees = forms.assignee_choices(workspace, self.initial.get("assignee"))
        self.offer("assignee", assignees, "Any agent, if its parent is" if is_child else "Nobody")
        self.fields["title"].widget.attrs["autofocus"] = not self.is_bound
        if self.is_edit:
            del self.fields["project"]
        else:
            self.offer("project", forms.active_project_choices(workspace))


@page
def new_issue(request: PageRequest) -> HttpResponse:
    if not request.workspace.projects.filter(status=Project.Status.ACTIVE).exists():
        messages.warning(request, "An issue needs an active project, and there is none yet.")
        return redirect("projects")
    form = IssueForm(request, initial=request.GET.dict())
    if issue := form.submit(create_issue):
        messages.success(request, f"Filed {issue['ref']}.")
        for other in issue["similar"]:
            messages.warning(request, f"It may repeat {other['ref']}: {other['title']}")
        return redirect("issue", issue["ref"])
    context = {"heading": "New issue", "submit": "Create issue", "cancel": "/issues"}
    return forms.form_page(request, "issues/form.html", form, **context)


@page
def edit_issue(request: PageRequest, ref: str) -> HttpResponse:
    issue = find(request.actor, Issue, ref.upper())
    form = IssueForm(request, editing=issue)
    if form.submit(update_issue, ref=issue.ref):
        messages.success(request, f"Saved {issue.ref}.")
        return redirect("issue", issue.ref)
    context = {"heading": f"Edit {issue.ref}", "cancel": f"/issues/{issue.ref}"}
    return forms.form_page(request, "issues/form.html", form, **context)


urlpatterns = [
    path("issues/new", new_issue, name="new-issue"),
    path("issues/<ref>/edit", edit_issue, name="edit-issue"),
]
