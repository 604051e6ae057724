"""Failures that nobody has explained yet, singly and in groups."""

from datetime import datetime

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from inbox import availability, replies
from inbox.lookups import find_task
from inbox.models import ProjectAbsence, Source, Task
from leases.api.testing import triage_failure
from leases.lookups import open_leases
from operations.operation import Arguments
from operations.refusal import Refusal
from operations.runner import guarded
from pages.frame.access import PageRequest, page
from pages.frame.actions import act_on_selected, action, back, posted
from pages.frame.forms import Line, OperationForm, Paragraphs, form_page, project_keys
from pages.frame.listing import Filter, Listing
from tracker.feed import first_line
from tracker.lookups import find
from tracker.models import FailureKind, Issue, Priority, Result
from tracker.models.cases import VERDICTS
from workspaces.actors import Actor

MEMBERS_SHOWN = 500
NOBODY_FIXES = "so nobody would fix this failure"


def _check_bug_is_unfinished(actor: Actor, arguments: Arguments) -> None:
    if "bug" in arguments and (bug := find(actor, Issue, arguments["bug"])).is_closed:
        warning = f"{bug.ref} is {bug.status}, {NOBODY_FIXES}. Reopen it, or file a new bug."
        raise Refusal("conflict", warning, errors={"bug": [warning]})


FOR_AN_UNFINISHED_BUG = guarded(triage_failure, _check_bug_is_unfinished)


def _awaiting(request: PageRequest, now: datetime) -> QuerySet[Task]:
    tasks = Task.objects.filter(workspace=request.workspace, source=Source.FAILURE_TRIAGE)
    return tasks.filter(availability.is_free(now, of=["finished"]), absence="")


@page
def triage(request: PageRequest) -> HttpResponse:
    now = timezone.now()
    listing = Listing(
        request,
        _awaiting(request, now).filter(group=None).exclude(project_absence=ProjectAbsence.CLOSED),
        search=["task_id", "title"],
        filters=[
            Filter("project", "Project", project_keys(request.workspace), "project_key"),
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
    return render(request, "triage/list.html", {"listing": listing, "kinds": VERDICTS})


class VerdictForm(OperationForm):
    failure_kind = forms.ChoiceField(
        label="Cause", choices=[("", "Choose…"), *VERDICTS], required=False
    )
    bug = Line(label="Known bug", required=False, help_text="The issue behind it, such as WEB-12.")
    note = Paragraphs(rows=3)

    def clean(self) -> None:
        if "file_bug" in self.data:
            self.cleaned_data["failure_kind"] = (
                self.cleaned_data.get("failure_kind") or FailureKind.PRODUCT_BUG
            )
        elif not (self.cleaned_data.get("failure_kind") or self.cleaned_data.get("bug")):
            self.add_error("failure_kind", "Choose a cause, or name a bug.")

    def _field_named_in(self, refusal: Refusal) -> str:
        return "bug" if refusal.code == "not_found" and self.cleaned_data["bug"] else ""


@page
def failure(request: PageRequest, ref: str) -> HttpResponse:
    task, now = find_task(request.actor, f"{Source.FAILURE_TRIAGE}:{ref.upper()}"), timezone.now()
    form, typed_bug = VerdictForm(request), request.POST.get("bug", "")
    files_bug = "file_bug" in request.POST
    is_meant = request.POST.get("finished_bug") == typed_bug
    op = triage_failure if is_meant else FOR_AN_UNFINISHED_BUG
    done = form.submit(op, ref=task.ref, file_bug=files_bug, **_chosen_cases(request))
    if done and done["triaged"]:
        filed = f" Filed {done['bug']} for Any agent." if done["bug"] and not typed_bug else ""
        messages.success(request, f"Failures settled: {done['triaged']}.{filed}")
        return redirect("issue", done["bug"]) if files_bug else redirect("triage")
    if done:
        form.add_error(None, f"{task.ref} has been triaged already. Nothing was changed.")
    context = {
        "task": replies.in_full(task, now),
        "is_waiting": _awaiting(request, now).filter(pk=task.pk).exists(),
        "members": task.members.order_by("pk")[:MEMBERS_SHOWN],
        "chosen": request.POST.getlist("cases"),
        "finished_bug": typed_bug if NOBODY_FIXES in str(form["bug"].errors) else "",
    }
    return form_page(request, "triage/failure.html", form, **context)


def _chosen_cases(request: PageRequest) -> dict[str, list[str]]:
    return {"cases": request.POST.getlist("cases")} if "cases" in request.POST else {}


@action
def in_bulk(request: PageRequest) -> HttpResponse:
    verdict = {
        name: typed for name, typed in posted(request, "failure_kind", "bug").items() if typed
    }
    if not verdict:
        messages.error(request, "Choose a cause, or name a bug.")
        return back(request)
    return act_on_selected(request, FOR_AN_UNFINISHED_BUG, "ref", verdict, "Triaged")


urlpatterns = [
    path("triage", triage, name="triage"),
    path("triage/bulk", in_bulk, name="triage-bulk"),
    path("triage/<str:ref>", failure, name="failure"),
]
