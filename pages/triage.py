"""Failures that nobody has explained yet, singly and in groups."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from inbox import replies
from inbox.lookups import find_task
from inbox.models import ProjectAbsence, Source, Task
from leases.api.testing import triage_failure
from leases.lookups import open_leases
from operations.refusal import Refusal
from operations.runner import perform
from operations.transactions import in_transaction
from pages.frame.access import PageRequest, page
from pages.frame.actions import act_on_selected, action, back, posted
from pages.frame.forms import Line, OperationForm, Paragraphs, form_page
from pages.frame.listing import Filter, Listing
from tracker.api.issues import create_issue
from tracker.feed import first_line
from tracker.models import FailureKind, Priority, Result

MEMBERS_SHOWN = 500


def _awaiting(request: PageRequest, now: datetime) -> QuerySet[Task]:
    tasks = Task.objects.filter(source=Source.FAILURE_TRIAGE, absence="", leaves_at__gt=now)
    return tasks.filter(workspace=request.workspace)


@page
def triage(request: PageRequest) -> HttpResponse:
    now = timezone.now()
    keys = request.workspace.projects.order_by("key").values_list("key", flat=True)
    listing = Listing(
        request,
        _awaiting(request, now).filter(group=None).exclude(project_absence=ProjectAbsence.CLOSED),
        search=["task_id", "title"],
        filters=[
            Filter("project", "Project", [(key, key) for key in keys], "project_key"),
            Filter("priority", "Priority", Priority.choices),
        ],
        sorts={"score": "score", "count": "count", "since": "since"},
        sort="-score",
    )
    latest = Result.objects.filter(pk__in=[task.last_failure_id for task in listing.rows])
    errors = dict(latest.values_list("pk", "message"))
    leases = open_leases(task for task in listing.rows if task.is_leased(now))
    for task in listing.rows:
        task.error = first_line(errors.get(task.last_failure_id, ""))
        task.lease = leases.get(task.work_key)
    return render(request, "triage/list.html", {"listing": listing, "kinds": FailureKind.choices})


class VerdictForm(OperationForm):
    failure_kind = forms.ChoiceField(
        label="Cause", choices=[("", "Choose…"), *FailureKind.choices], required=False
    )
    bug = Line(label="Known bug", required=False, help_text="The issue behind it, such as WEB-12.")
    note = Paragraphs(rows=3)

    def clean(self) -> None:
        if not (self.cleaned_data.get("failure_kind") or self.cleaned_data.get("bug")):
            self.add_error("failure_kind", "Choose a cause, or name a bug.")

    def _field_named_in(self, refusal: Refusal) -> str:
        return "bug" if refusal.code == "not_found" and self.cleaned_data["bug"] else ""


@page
def failure(request: PageRequest, ref: str) -> HttpResponse:
    task, now = find_task(request.actor, f"{Source.FAILURE_TRIAGE}:{ref.upper()}"), timezone.now()
    form = VerdictForm(request)
    if done := form.submit(triage_failure, ref=task.ref, **_chosen_cases(request)):
        messages.success(request, f"Failures settled: {done['triaged']}.")
        return redirect("triage")
    context = {
        "task": replies.in_full(task, now),
        "is_waiting": _awaiting(request, now).filter(pk=task.pk).exists(),
        "members": task.members.order_by("pk")[:MEMBERS_SHOWN],
        "chosen": request.POST.getlist("cases"),
    }
    return form_page(request, "triage/failure.html", form, **context)


def _chosen_cases(request: PageRequest) -> dict[str, list[str]]:
    return {"cases": request.POST.getlist("cases")} if "cases" in request.POST else {}


@action
def file_bug(request: PageRequest, ref: str) -> HttpResponse:
    """File a bug for the pool and make it the cause: both, or neither."""
    task = find_task(request.actor, f"{Source.FAILURE_TRIAGE}:{ref.upper()}")
    note = posted(request, "note")

    def file_and_link() -> Any:
        fields = {"title": task.title[:1000], "priority": task.priority or None}
        fields |= {"description": note.get("note"), "assignee": "any_agent"}
        bug = perform(create_issue, request.actor, {"project": task.project_key, **fields})["ref"]
        verdict = {"ref": task.ref, "bug": bug, "failure_kind": FailureKind.PRODUCT_BUG, **note}
        if not perform(triage_failure, request.actor, verdict | _chosen_cases(request))["triaged"]:
            raise Refusal("conflict", f"{task.ref} has been triaged already. No bug was filed.")
        return bug

    try:
        bug = in_transaction(file_and_link)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        return back(request)
    messages.success(request, f"Filed {bug} for Any agent.")
    return redirect(f"/issues/{bug}")


@action
def in_bulk(request: PageRequest) -> HttpResponse:
    verdict = {
        name: typed for name, typed in posted(request, "failure_kind", "bug").items() if typed
    }
    if not verdict:
        messages.error(request, "Choose a cause, or name a bug.")
        return back(request)
    return act_on_selected(request, triage_failure, "ref", verdict, "Triaged")


urlpatterns = [
    path("triage", triage, name="triage"),
    path("triage/bulk", in_bulk, name="triage-bulk"),
    path("triage/<str:ref>", failure, name="failure"),
    path("triage/<str:ref>/bug", file_bug, name="failure-bug"),
]
