from datetime import datetime
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from inbox import labels, replies
from inbox.api.inbox import OneTaskReply
from inbox.lookups import TaskId, TaskIdField, find_task
from inbox.models import FRESH_START, GONE, Parked, Task
from leases import endings, transitions
from leases.lookups import open_lease
from leases.models import Lease
from leases.refusals import not_in_pool
from operations.fields import MAX_NOTE, Input, Items, Prose, Strings, Text, Time
from operations.operation import Arguments, operation
from operations.refusal import Refusal, invalid
from tracker import comments, issues
from tracker.api.issues import IssueRef, IssueReply
from tracker.locks import lock_issue
from tracker.lookups import find
from tracker.models import Issue
from tracker.permissions import check_manages
from tracker.submissions import BUILDING
from workspaces import log
from workspaces.actors import Actor, require_work_scope


class Requeue(TaskId):
    answer = Prose(help_text="The next holder receives it. Needed if a question parked the task.")


class BulkRequeue(Input):
    task_ids = Items(TaskIdField(), 1_000, required=True)
    answer = Prose(help_text="Given to the next holder of each.")


class RequeueReply(OneTaskReply):
    already_done = serializers.BooleanField(help_text="There was nothing to requeue.")


class BulkRequeueReply(serializers.Serializer):
    requeued = Strings(help_text="Without those that had nothing to requeue.")


class Steering(TaskId):
    pinned = serializers.BooleanField(required=False, help_text="Pinned tasks come first.")
    snoozed_until = Time(required=False, allow_null=True, help_text="Null wakes it.")


class SendBack(IssueRef):
    note = Text(max_length=MAX_NOTE, help_text="What is still wrong. The next holder receives it.")


@operation(
    "POST /tasks/{task_id}/requeue",
    input=Requeue,
    output=RequeueReply,
    permission=require_work_scope,
)
def requeue_task(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Return a parked, cooling or snoozed task to the inbox, with its failures forgotten.

    An answer is refused if there is nothing to requeue, as when someone else answered first.
    """
    task = _steered(actor, arguments["task_id"])
    now = timezone.now()
    was_waiting = _requeue(actor, task, arguments.get("answer", "").strip(), now)
    shown = replies.in_full(find_task(actor, task.task_id), now)
    return {"task": shown, "already_done": not was_waiting}


@operation(
    "POST /tasks/requeue", input=BulkRequeue, output=BulkRequeueReply, permission=require_work_scope
)
def requeue_tasks(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Requeue several tasks: all of them, or none if one is refused."""
    tasks = [_steered(actor, task_id) for task_id in sorted(arguments["task_ids"])]
    now, answer = timezone.now(), arguments.get("answer", "").strip()
    requeued = {task.task_id for task in tasks if _requeue(actor, task, answer, now)}
    return {"requeued": [task_id for task_id in arguments["task_ids"] if task_id in requeued]}


@operation(
    "PATCH /tasks/{task_id}", input=Steering, output=OneTaskReply, permission=require_work_scope
)
def update_task(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Pin a task to the top of the inbox, or snooze it until a time."""
    task = _steered(actor, arguments["task_id"])
    now = timezone.now()
    if arguments.get("pinned") or arguments.get("snoozed_until"):
        _check_not_grouped(task)
    if (pinned := arguments.get("pinned", task.pinned)) != task.pinned:
        task.change(pinned=pinned)
        labels.copy_ranks([task])
        log.record(actor, "task.pinned" if pinned else "task.unpinned", task.task_id, now)
    if (until := arguments.get("snoozed_until", task.snoozed_until)) != task.snoozed_until:
        if until and until <= now:
            raise invalid("snoozed_until", "Give a time in the future, or null to wake the task.")
        task.change(snoozed_until=until)
        log.record(actor, "task.snoozed" if until else "task.woken", task.task_id, now, until=until)
    endings.regroup(actor, task, now)
    return {"task": replies.in_full(task, now)}


@operation(
    "POST /issues/{ref}/send-back", input=SendBack, output=IssueReply, permission=require_work_scope
)
def send_back_issue(actor: Actor, arguments: Arguments) -> Issue:
    """Reopen an issue that is in review, with a note that its next holder receives."""
    issue = lock_issue(find(actor, Issue, arguments["ref"]))
    now, note = timezone.now(), arguments["note"]
    if issue.status != Issue.Status.IN_REVIEW:
        raise Refusal("conflict", f"{issue.ref} is {issue.status}, not in review.")
    if lease := Lease.objects.filter(BUILDING, issue=issue).order_by("generation").last():
        transitions.leave_answer(lease, note)
    issues.update(actor, issue, {"status": Issue.Status.OPEN}, now)
    comments.add(actor, issue, note, now)
    log.record(actor, "issue.sent_back", issue.ref, now, note=note)
    IssueReply.preload([issue])
    return issue


def _steered(actor: Actor, task_id: str) -> Task:
    task = find_task(actor, task_id, lock=True)
    check_manages(actor, task.project, "steer the inbox")
    if task.absence in GONE:
        raise not_in_pool(task_id, task.absence)
    return task


def _check_not_grouped(task: Task) -> None:
    """The group's row is the one in the inbox, so steering a member would do nothing."""
    if task.group:
        group = task.group.task_id
        raise not_in_pool(task.task_id, "grouped", group=group, next=f"Steer {group} instead.")


def _requeue(actor: Actor, task: Task, answer: str, now: datetime) -> bool:
    """False if there was nothing to requeue."""
    if task.group and task.group.parked:
        _check_not_grouped(task)
    if task.has_expired_lease(now) and (expired := open_lease(task)):
        endings.expire(actor, task, expired, now)
    if task.parked == Parked.QUESTION and not answer:
        raise invalid("answer", f"{task.task_id} is parked on a question, so it needs an answer.")
    if not (task.is_kept_back(now) or task.failed_releases or task.expiries):
        if answer and not _was_given(task, answer):
            raise _unsent(f"{task.task_id} is not parked, cooling down or snoozed.")
        return False
    if answer:
        _pass_on(actor, task, answer, now)
    log.record(actor, "task.requeued", task.task_id, now, was=task.parked, answer=answer)
    task.change(**FRESH_START, snoozed_until=None)
    if not answer:  # the answer is for this row's next holder, and regrouping could remove the row
        endings.regroup(actor, task, now)
    return True


def _pass_on(actor: Actor, task: Task, answer: str, now: datetime) -> None:
    ended = Lease.objects.filter(task.its_leases).exclude(ended_at=None)
    lease, work = ended.order_by("generation").last(), task.issue or task.case
    if not (lease or work):
        raise _unsent(f"{task.task_id} has no thread and no attempt to carry an answer.")
    if lease:
        transitions.leave_answer(lease, answer)
    if work:
        comments.add(actor, work, answer, now)


def _was_given(task: Task, answer: str) -> bool:
    """A repeat of a call that worked loses no words."""
    answered = Lease.objects.filter(task.its_leases).exclude(answer="").order_by("generation")
    if f"\n\n{answered.values_list('answer', flat=True).last()}".endswith(f"\n\n{answer}"):
        return True
    work = task.issue or task.case
    latest = comments.thread_of(work).last() if work else None
    return latest is not None and latest.text == answer


def _unsent(why: str) -> Refusal:
    advice = "Write it with add_comment, or requeue without it."
    return Refusal("conflict", f"{why} Your answer was not sent.", next=advice)
