"""Initiatives, and each one's Flow."""

from typing import Any

from django.contrib import messages
from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from holds.replies import with_visible_claim
from operations.refusal import Refusal
from pages.frame import forms
from pages.frame.access import PageRequest, page, permits
from pages.frame.actions import act, action
from pages.frame.listing import Listing
from tracker.api.initiatives import create_initiative, delete_initiative, update_initiative
from tracker.models import Initiative, InitiativeStep, Project

KEYS_SUGGESTED = 30


class InitiativeForm(forms.OperationForm):
    name = forms.Line()
    description = forms.Paragraphs(help_text="Markdown.")
    projects = forms.Words()

    def values_of(self, row: Initiative) -> dict[str, Any]:
        return {"name": row.name, "description": row.description, "projects": row.project_keys}

    def set_up(self) -> None:
        active = self.request.workspace.projects.filter(status=Project.Status.ACTIVE)
        keys = ", ".join(active.order_by("key").values_list("key", flat=True)[:KEYS_SUGGESTED])
        hint = "Project keys in the order of the Flow, with commas between them."
        self.fields["projects"].help_text = f"{hint} Active: {keys}." if keys else hint
        self.fields["name"].widget.attrs["autofocus"] = not self.is_bound


@page
def initiative_list(request: PageRequest) -> HttpResponse:
    steps = Prefetch("steps", InitiativeStep.objects.select_related("project"))
    listing = Listing(
        request,
        request.workspace.initiatives.defer("description").prefetch_related(steps),
        search=["name"],
        sorts={"name": "name", "created": "created_at"},
        sort="name",
    )
    for initiative in listing.rows:
        statuses = [step.project.status for step in initiative.steps.all()]
        initiative.completed = statuses.count(Project.Status.COMPLETED)
    context = {"listing": listing, "may_edit": permits(request.actor, create_initiative)}
    return render(request, "initiatives/list.html", context)


@page
def initiative_page(request: PageRequest, number: int) -> HttpResponse:
    initiative = _find(request, number)
    projects = [step.project for step in initiative.steps.select_related("project__lead__user")]
    prefetch_related_objects(projects, with_visible_claim())
    context = {
        "initiative": initiative,
        "projects": projects,
        "may_edit": permits(request.actor, update_initiative),
    }
    return render(request, "initiatives/initiative.html", context)


@page
def new_initiative(request: PageRequest) -> HttpResponse:
    create_initiative.permission(request.actor)
    form = InitiativeForm(request)
    if initiative := form.submit(create_initiative):
        return redirect("initiative", initiative["id"])
    context = {"heading": "New initiative", "submit": "Create initiative", "cancel": "/initiatives"}
    return forms.form_page(request, "form.html", form, **context)


@page
def edit_initiative(request: PageRequest, number: int) -> HttpResponse:
    update_initiative.permission(request.actor)
    initiative = _find(request, number)
    form = InitiativeForm(request, editing=initiative)
    if form.submit(update_initiative, initiative_id=number):
        messages.success(request, "Saved the initiative.")
        return redirect("initiative", number)
    context = {"heading": "Edit initiative", "cancel": f"/initiatives/{number}"}
    return forms.form_page(request, "form.html", form, **context)


@action
def delete(request: PageRequest, number: int) -> HttpResponse:
    arguments = {"initiative_id": number}
    return act(request, delete_initiative, arguments, "Deleted the initiative.", "/initiatives")


def _find(request: PageRequest, number: int) -> Initiative:
    initiative = request.workspace.initiatives.filter(pk=number).first()
    if initiative is None:
        raise Refusal("not_found", f"There is no initiative {number}.")
    return initiative


urlpatterns = [
    path("initiatives", initiative_list, name="initiatives"),
    path("initiatives/new", new_initiative, name="new-initiative"),
    path("initiatives/<int:number>", initiative_page, name="initiative"),
    path("initiatives/<int:number>/edit", edit_initiative, name="edit-initiative"),
    path("initiatives/<int:number>/delete", delete, name="delete-initiative"),
]
