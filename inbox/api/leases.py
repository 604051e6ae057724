from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers

from inbox import granting, leasing, replies, rows, upkeep
from inbox.api.inbox import TaskFilter
from inbox.lookups import TaskId, no_such_task
from inbox.models import Absence, Source, Task
from leases import standing
from leases.models import Lease
from leases.replies import LeaseReply, holder_of
from leases.standing import COMPLETE, HEARTBEAT, RELEASE
from leases.transitions import DEFAULT_TTL_SECONDS, MAX_TTL_SECONDS, MIN_TTL_SECONDS
from operations.fields import MAX_SERIAL, Items, Link, MachineText
from operations.operation import Arguments, operation
from operations.prepared import prepared
from operations.refusal import Refusal
from tracker import issues
from tracker.api.common import branch_field
from tracker.locks import lock_issue
from tracker.lookups import find
from tracker.models import Assignment, Case, Issue
from tracker.permissions import may_steer
from workspaces.actors import Actor, may_hold, may_work
from workspaces.holders import Holder, NewHoldInput, SessionInput

MAX_WAIT_SECONDS = 50


def ttl_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=MIN_TTL_SECONDS,
        max_value=MAX_TTL_SECONDS,
        help_text="How long the lease lasts without a heartbeat.",
        **options,
    )


def generation_field(**options: Any) -> serializers.IntegerField:
    options.setdefault("help_text", "The lease's generation.")
    return serializers.IntegerField(min_value=0, max_value=MAX_SERIAL, **options)


class ClaimTaskInput(TaskId, NewHoldInput):
    ttl_seconds = ttl_field(default=DEFAULT_TTL_SECONDS)
    resume_generation = generation_field(
        required=False,
        help_text="Your expired lease, to carry on only if nobody has held the task since.",
    )


class ClaimNextInput(NewHoldInput, TaskFilter):
    ttl_seconds = ttl_field(default=DEFAULT_TTL_SECONDS)
    wait_seconds = serializers.FloatField(
        required=False,
        min_value=0,
        max_value=MAX_WAIT_SECONDS,
        help_text="Wait this long for work, in place of polling.",
    )

    def validate_wait_seconds(self, seconds: float) -> float:
        if not 0 <= seconds <= MAX_WAIT_SECONDS:
            raise serializers.ValidationError("Give a number of seconds.")  # NaN passes the bounds
        return seconds


class LeaseUpdate(TaskId, SessionInput):
    generation = generation_field()
    action = serializers.ChoiceField([HEARTBEAT, RELEASE, COMPLETE])
    ttl_seconds = ttl_field(required=False)
    note = MachineText(help_text="For the next holder and for people.")
    branch = branch_field()
    links = Items(Link(), help_text="Such as a pull request.")
    failed = serializers.BooleanField(
        required=False, help_text="With release: you tried and could not. The task cools down."
    )
    question = MachineText(help_text="With release: parks the task until a person answers.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs["question"] = attrs.get("question", "").strip()
        for name in ("failed", "question"):
            if attrs.get(name) and attrs["action"] != RELEASE:
                raise serializers.ValidationError({name: "This goes with release."})
        return attrs


class Revocation(TaskId):
    generation = generation_field()
    reason = MachineText(help_text="The holder is told this.")


class GrantReply(serializers.Serializer):
    lease = LeaseReply(allow_null=True)
    task = replies.TaskReply(allow_null=True)
    already_yours = serializers.BooleanField()


class OneLeaseReply(serializers.Serializer):
    lease = LeaseReply()


class LeaseUpdateReply(OneLeaseReply):
    already_done = serializers.BooleanField()


@operation(
    "POST /leases",
    input=ClaimTaskInput,
    output=GrantReply,
    permission=may_hold,
    tool=True,
    idempotent=True,
)
def claim_task(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Take an exclusive, expiring lease on one task of the inbox.

    Heartbeat with update_task_lease before it expires. On `held` or `not_in_pool`, pick another.
    """
    task_id, ttl_seconds = arguments["task_id"], arguments["ttl_seconds"]
    holder = Holder.of(actor, arguments)
    if "resume_generation" in arguments:
        task, lease = _lock_lease(actor, task_id, arguments["resume_generation"])
        return _granted(actor, granting.resume(actor, task, lease, holder, ttl_seconds))
    task = rows.lock_task(actor.workspace.pk, task_id)
    if task is None:
        raise _never_pooled(actor, task_id)
    actor.check_project(task.project_key)
    return _granted(actor, granting.claim(actor, task, holder, ttl_seconds))


@operation(
    "POST /leases/next",
    input=ClaimNextInput,
    output=GrantReply,
    permission=may_hold,
    tool=True,
    prepare=upkeep.before_read,
    had_effect=lambda reply: reply["lease"] is not None,
)
def claim_next_task(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Pick the best free task and lease it, in one step. `lease` is null when there is no work.

    Work assigned to you comes first. Read the task's `attempts`, do the work, heartbeat with
    update_task_lease, and finish with the operation that `finished_by` names.
    """
    return _granted(actor, granting.claim_next(actor, Holder.of(actor, arguments), arguments))


@operation(
    "POST /leases/{task_id}",
    input=LeaseUpdate,
    output=LeaseUpdateReply,
    permission=may_hold,
    tool=True,
)
def update_task_lease(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Extend your lease (heartbeat), give the task back (release), or finish an issue (complete).

    Leave a note, branch and links for whoever comes next. On `lease_expired`, call claim_task
    with resume_generation; on `lease_lost` or `lease_withdrawn`, stop working on it at once.
    """
    action, task_id = arguments["action"], arguments["task_id"]
    issue = _lock_issue_of(actor, task_id) if action == COMPLETE else None
    task, lease = _lock_lease(actor, task_id, arguments["generation"])
    now = timezone.now()
    if leasing.is_already_done(task, lease, Holder.of(actor, arguments), action, now):
        return {"lease": lease, "already_done": True}
    assert task is not None  # deleting a source ends its lease
    if action == HEARTBEAT:
        leasing.heartbeat(task, lease, arguments, now)
    elif action == RELEASE:
        leasing.release(actor, task, lease, arguments, now)
    elif issue:
        leasing.complete(actor, task, lease, arguments, now)
        issues.update(actor, issue, {"status": Issue.Status.IN_REVIEW}, now)
    else:
        raise Refusal(
            "work_not_done",
            f"{task_id} is finished by {task.finished_by}, which also completes the lease.",
            operation=task.finished_by,
            next=f"Call {task.finished_by} with your session_id and generation, or release.",
        )
    return {"lease": lease, "already_done": False}


@operation(
    "POST /leases/{task_id}/revoke", input=Revocation, output=OneLeaseReply, permission=may_work
)
def revoke_lease(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Take a lease from its holder, whose agent cannot have that work again for 10 minutes.

    A lease that has already ended is returned as it is.
    """
    task, lease = _lock_lease(actor, arguments["task_id"], arguments["generation"])
    now = timezone.now()
    if task is None:
        raise no_such_task(lease.task_id)
    if not may_steer(actor, task.project, lease.agent):
        raise Refusal(
            "forbidden",
            f"Revoking another person's lease needs someone who manages {task.project_key}.",
            holder=holder_of(lease),
        )
    if lease.generation < task.generation:
        raise Refusal(
            "lease_lost",
            f"{task.task_id} has been granted again since that generation. Nothing was revoked.",
            holder=leasing.present_holder(task, now),
            next="Look at who holds it now.",
        )
    if lease.is_live(now):
        leasing.withdraw(actor, task, lease, Lease.Cause.REVOKED, now, arguments.get("reason", ""))
    return {"lease": lease}


def _granted(actor: Actor, grant: granting.Grant | None) -> dict[str, Any]:
    if grant is None:
        return {"lease": None, "task": None, "already_yours": False}
    task = replies.whole(actor.workspace, grant.task, grant.now, holder_of(grant.lease))
    return {"lease": grant.lease, "task": task, "already_yours": grant.already_yours}


def _lock_lease(actor: Actor, task_id: str, generation: int) -> tuple[Task | None, Lease]:
    task = rows.lock_task(actor.workspace.pk, task_id)
    lease = next(iter(_grant_of(actor.workspace.pk, task_id, generation)), None)
    if lease and task:
        lease = leasing.as_resumed(task, lease)
    if lease and actor.agent and lease.agent_id == actor.agent.pk:
        lease.agent = actor.agent  # already loaded, with its member
    if known := task or lease:
        actor.check_project(known.project_key)
    if lease:
        return task, lease
    if task:
        raise standing.lost(task_id, leasing.present_holder(task, timezone.now()))
    raise no_such_task(task_id)


@prepared
def _grant_of(workspace_id: int, task_id: str, generation: int) -> QuerySet[Lease]:
    return Lease.objects.filter(workspace=workspace_id, task_id=task_id, generation=generation)


def _lock_issue_of(actor: Actor, task_id: str) -> Issue | None:
    """Completing writes the issue, whose lock comes before its inbox row's."""
    source, _, ref = task_id.partition(":")
    try:
        return lock_issue(find(actor, Issue, ref)) if source == Source.BUG else None
    except Refusal:
        return None  # the lease tells what became of it


def _never_pooled(actor: Actor, task_id: str) -> Refusal:
    source, _, ref = task_id.partition(":")
    if source not in Source.values:
        return no_such_task(task_id)
    models: dict[str, Any] = {Source.BUG: Issue, Source.ASSIGNMENT: Assignment}
    work = find(actor, models.get(source, Case), ref)
    return granting.not_in_pool(
        task_id, Absence.REASSIGNED if work.status == "open" else Absence.FINISHED
    )
