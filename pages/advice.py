"""What to test next in a project: the same ranking that agents get."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from inbox.api.advice import what_should_i_test_next
from operations.operation import Arguments
from operations.paging import MAX_ROWS
from operations.refusal import Refusal
from operations.runner import guarded, perform
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, action, posted
from tracker.api.assignments import assign_case
from tracker.api.cases import create_case
from tracker.locks import lock_project
from tracker.lookups import find_project
from tracker.models import Case
from tracker.models.common import ANY_AGENT
from workspaces.actors import Actor

# Each kind's label and tone, and whether it is about a case or else a feature.
KINDS = {
    "needs_reverify": ("Needs another run", "amber", True),
    "rising_defects": ("Rising defects", "red", False),
    "flaky": ("Flaky", "violet", True),
    "uncovered": ("Not covered", "gray", False),
}


@page
def advice(request: PageRequest, key: str) -> HttpResponse:
    project = find_project(request.actor, key.upper())
    arguments = {"project": project.key, "limit": MAX_ROWS}
    items = perform(what_should_i_test_next, request.actor, arguments)["items"]
    for item in items:
        item["label"], item["tone"], item["is_case"] = KINDS[item["kind"]]
    context = {"project": project, "items": items, "is_cut": len(items) == MAX_ROWS}
    return render(request, "advice/list.html", context)


@action
def put_in_pool(request: PageRequest, key: str) -> HttpResponse:
    """Ask for a run of a case; or for a feature that has none, for one to be written."""
    if "ref" in request.POST:
        run = {**posted(request, "ref"), "assignee": ANY_AGENT}
        return act(request, assign_case, run, "It is in the inbox.")
    case = {**posted(request, "title", "feature"), "automation": Case.Automation.AUTOMATED}
    op = guarded(create_case, _check_uncovered)
    return act(request, op, {"project": key, **case}, "A new case is in the inbox.")


def _check_uncovered(actor: Actor, arguments: Arguments) -> None:
    project, feature = find_project(actor, arguments["project"]), arguments.get("feature")
    lock_project(project)
    covering = project.cases.filter(feature__name=feature, status=Case.Status.ACCEPTED)
    if feature and (case := covering.first()):
        raise Refusal("conflict", f"{case.ref} already covers {feature}. No other case was made.")


urlpatterns = [
    path("projects/<str:key>/test-next", advice, name="test-next"),
    path("projects/<str:key>/test-next/pool", put_in_pool, name="test-next-pool"),
]
