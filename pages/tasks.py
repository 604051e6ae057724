"""One task, and the buttons that steer tasks and end holds."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from claims.api import dismiss_claim, request_release
from inbox import replies
from inbox.lookups import find_task
from inbox.models import Parked, Source
from leases.api.leases import revoke_lease
from leases.api.steering import requeue_task, update_task
from operations.operation import Arguments
from operations.refusal import Refusal, invalid
from operations.runner import guarded
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, act_on_selected, action, posted
from pages.frame.forms import Moment
from pages.work.holds import live_leases
from pages.work.inbox_status import inbox_status_of
from pages.work.timeline import timeline
from workspaces.actors import Actor

MEMBERS_SHOWN = 200
SNOOZES = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}


@page
def task_page(request: PageRequest, task_id: str) -> HttpResponse:
    task, now = find_task(request.actor, task_id), timezone.now()
    if task.source == Source.BUG:
        return redirect("issue", task.ref)
    context = {
        "task": replies.in_full(task, now),
        "inbox_status": inbox_status_of(request.actor, task, now),
        "leases": live_leases(request.actor, now, work_key=task.work_key),
        "members": task.members.order_by("pk")[:MEMBERS_SHOWN],
        "timeline": timeline(request, task_id=task.task_id),
    }
    return render(request, "tasks/task.html", context)


@action
def revoke(request: PageRequest, task_id: str) -> HttpResponse:
    arguments = {"task_id": task_id, **posted(request, "generation", "reason")}
    done, already = f"The lease on {task_id} has ended.", "That lease had already ended."
    return act(request, revoke_lease, arguments, done, already=already)


@action
def requeue(request: PageRequest, task_id: str) -> HttpResponse:
    arguments = {"task_id": task_id, **posted(request, "answer")}
    already = f"{task_id} has already been answered or requeued."
    return act(request, requeue_task, arguments, f"Requeued {task_id}.", already=already)


@action
def steer(request: PageRequest, task_id: str) -> HttpResponse:
    arguments, done = _steering(request)
    return act(request, update_task, {"task_id": task_id, **arguments}, f"{done} {task_id}.")


@action
def steer_selected(request: PageRequest) -> HttpResponse:
    if request.POST.get("do") != "requeue":
        return act_on_selected(request, update_task, "task_id", *_steering(request))
    op = guarded(requeue_task, _check_asks_nothing)
    return act_on_selected(request, op, "task_id", posted(request, "answer"), "Requeued")


def _check_asks_nothing(actor: Actor, arguments: Arguments) -> None:
    if find_task(actor, arguments["task_id"], lock=True).parked == Parked.QUESTION:
        raise Refusal("conflict", "It asks a question, which needs an answer of its own.")


def _steering(request: PageRequest) -> tuple[dict[str, Any], str]:
    match request.POST.get("do", ""):
        case "pin":
            return {"pinned": True}, "Pinned"
        case "unpin":
            return {"pinned": False}, "Unpinned"
        case "wake":
            return {"snoozed_until": None}, "Woke"
        case length if length in SNOOZES:
            return {"snoozed_until": timezone.now() + SNOOZES[length]}, "Snoozed"
    try:
        return {"snoozed_until": Moment(required=True).clean(request.POST.get("until"))}, "Snoozed"
    except ValidationError as error:
        raise invalid("until", error.messages[0]) from None


@action
def ask_for_release(request: PageRequest, claim_id: int) -> HttpResponse:
    arguments = {"claim_id": claim_id, **posted(request, "reason")}
    already = "That claim has already ended, or been asked to stop."
    return act(request, request_release, arguments, "Release requested.", already=already)


@action
def dismiss(request: PageRequest, claim_id: int) -> HttpResponse:
    return act(request, dismiss_claim, {"claim_id": claim_id}, "Dismissed the claim.")


urlpatterns = [
    path("tasks/steer", steer_selected, name="steer-tasks"),
    path("tasks/<task_id>", task_page, name="task"),
    path("tasks/<task_id>/revoke", revoke),
    path("tasks/<task_id>/requeue", requeue, name="requeue-task"),
    path("tasks/<task_id>/steer", steer, name="steer-task"),
    path("claims/<int:claim_id>/request-release", ask_for_release, name="request-release"),
    path("claims/<int:claim_id>/dismiss", dismiss, name="dismiss-claim"),
]
