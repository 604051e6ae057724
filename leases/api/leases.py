from typing import Any

from django.utils import timezone
from rest_framework import serializers

from holds import messages
from holds.holder import Holder, NewHoldInput, SessionInput
from holds.models import Asked, Cause
from holds.replies import LeaseReply, holder_of
from inbox import replies
from inbox.api.inbox import TaskFilter, pool_filter
from inbox.locking import lock_task
from inbox.lookups import TaskId, no_such_task
from inbox.models import ON_REQUEST, Absence, Source
from inbox.sources import SOURCES
from leases import (
    endings,
    granting,
    late_calls,
    picking,
    refusals,
    supervision,
    transitions,
    upkeep,
)
from leases.completing_issues import complete_issue, require_no_obstacle
from leases.late_calls import Action
from leases.lookups import lock_lease, present_holder
from leases.transitions import Handoff
from operations.fields import MAX_SERIAL, Items, Link, MachineText
from operations.operation import Arguments, operation, typed
from operations.refusal import Refusal
from tracker.api.common import branch_field, commit_field
from tracker.locks import lock_issue_by_ref
from tracker.permissions import may_steer
from workspaces.actors import Actor, require_agent, require_work_scope

DEFAULT_TTL_SECONDS = 900
MIN_TTL_SECONDS = 5
MAX_TTL_SECONDS = 8 * 60 * 60
MAX_WAIT_SECONDS = 50


def ttl_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=MIN_TTL_SECONDS,
        max_value=MAX_TTL_SECONDS,
        help_text="The lease expires unless update_task_lease sends a heartbeat this often.",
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
    action = serializers.ChoiceField([action.value for action in Action])
    ttl_seconds = ttl_field(required=False)
    note = MachineText(help_text="For the next holder and for people.")
    branch = branch_field()
    commit = commit_field(required=False, allow_blank=True)
    links = Items(Link(), help_text="Such as a pull request.")
    failed = serializers.BooleanField(
        required=False, help_text="With release: you tried and could not. The task cools down."
    )
    question = MachineText(help_text="With release: parks the task until a person answers.")
    heard = messages.heard_field()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs["question"] = attrs.get("question", "").strip()
        for name in ("failed", "question"):
            if attrs.get(name) and attrs["action"] != Action.RELEASE:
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


class RevocationReply(OneLeaseReply):
    already_done = serializers.BooleanField(
        help_text="It had ended, so your reason was not passed on."
    )


class LeaseUpdateReply(OneLeaseReply, messages.MessagesReply):
    already_done = serializers.BooleanField()
    next = serializers.CharField(required=False, help_text="Why a runner's lease is still held.")


@operation(
    "POST /leases",
    input=ClaimTaskInput,
    output=GrantReply,
    permission=require_agent,
    tool=True,
    idempotent=True,
)
def claim_task(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Take an exclusive lease on one task of the inbox."""
    task_id, ttl_seconds = arguments["task_id"], arguments["ttl_seconds"]
    holder = Holder.of(actor, arguments)
    if "resume_generation" in arguments:
        task, lease = lock_lease(actor, task_id, arguments["resume_generation"])
        return _granted(granting.resume(actor, task, lease, holder, ttl_seconds))
    task = lock_task(actor.workspace.pk, task_id)
    if task is None:
        raise _never_pooled(actor, task_id)
    actor.check_project(task.project_key)
    if expired := supervision.expired_lease_of(holder, task, timezone.now()):
        return _granted(granting.resume(actor, task, expired, holder, ttl_seconds))
    return _granted(granting.lease_task(actor, task, holder, ttl_seconds))


@operation(
    "POST /leases/next",
    input=ClaimNextInput,
    output=GrantReply,
    permission=require_agent,
    tool=True,
    prepare=upkeep.before_read,
    had_effect=lambda reply: reply["lease"] is not None,
)
def claim_next_task(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Lease the best free task; `lease` is null if there is none. Finish with its `finished_by`."""
    holder, wanted = Holder.of(actor, arguments), pool_filter(actor, arguments)
    places = picking.places_to_look(wanted, holder, arguments.get("assigned", ""))
    try:
        return _granted(granting.lease_next(actor, holder, places, arguments["ttl_seconds"]))
    except Refusal as refusal:
        if refusal.code == "over_budget" and arguments.get("wait_seconds"):
            return _granted(None)  # The budget may be raised. If not, the wait ends in this.
        raise


@operation(
    "POST /leases/{task_id}",
    input=LeaseUpdate,
    output=LeaseUpdateReply,
    permission=require_agent,
    tool=True,
)
def update_task_lease(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Report on your lease: finish an issue (complete), or give the task back (release)."""
    action, task_id = Action(arguments["action"]), arguments["task_id"]
    source, _, ref = task_id.partition(":")
    # Completing writes the issue, whose lock comes before its task's.
    completes_issue = action == Action.COMPLETE and source == Source.BUG
    issue = lock_issue_by_ref(actor.workspace.pk, ref) if completes_issue else None
    task, lease = lock_lease(actor, task_id, arguments["generation"])
    now, handoff = timezone.now(), supervision.unless_recorded(lease, typed(Handoff, arguments))
    is_done = late_calls.is_already_done(task, lease, Holder.of(actor, arguments), action, now)
    news = messages.exchange([lease], arguments.get("heard"))
    reply = {"lease": lease, "already_done": is_done, **news}
    if is_done:
        return reply
    assert task is not None  # deleting a source ends its lease
    failed, question = arguments.get("failed", False), arguments["question"]
    if lease.awaits_runner and (issue or action == Action.RELEASE):
        if issue:
            require_no_obstacle(issue)
        asked = Asked.FAIL if failed else Asked(action)
        advice = supervision.put_off(lease, asked, handoff, now, question)
        return reply | {"next": advice}
    if action == Action.HEARTBEAT:
        ttl_seconds = arguments.get("ttl_seconds", lease.ttl_seconds)
        transitions.heartbeat(task, lease, ttl_seconds, handoff, now)
    elif action == Action.RELEASE:
        question = question or lease.question
        endings.release(actor, task, lease, handoff, now, failed=failed, question=question)
    elif issue:
        complete_issue(actor, issue, task, lease, handoff, now)
    else:
        finished_by = SOURCES[task.source].finished_by(task)
        raise Refusal(
            "work_not_done",
            f"{task_id} is finished by {finished_by}, which also completes the lease.",
            operation=finished_by,
            next=f"Call {finished_by} with your session_id and generation, or release.",
        )
    return reply


@operation(
    "POST /leases/{task_id}/revoke",
    input=Revocation,
    output=RevocationReply,
    permission=require_work_scope,
)
def revoke_lease(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Take a lease from its holder, whose agent cannot have that work again for 10 minutes.

    A lease that has already ended is returned as it is.
    """
    task, lease = lock_lease(actor, arguments["task_id"], arguments["generation"])
    now = timezone.now()
    if task is None:
        raise no_such_task(lease.target)
    if not may_steer(actor, task.project, lease.agent):
        raise Refusal(
            "forbidden",
            f"Revoking another person's lease needs someone who manages {task.project_key}.",
            holder=holder_of(lease, now),
        )
    if lease.generation < task.generation:
        raise Refusal(
            "lease_lost",
            f"{task.task_id} has been granted again since that generation. Nothing was revoked.",
            holder=present_holder(task, now),
            next="Look at who holds it now.",
        )
    already_done = not lease.is_in_force(now)
    if not already_done:
        endings.withdraw(actor, task, lease, Cause.REVOKED, now, arguments.get("reason", ""))
    return {"lease": lease, "already_done": already_done}


def _granted(grant: granting.Grant | None) -> dict[str, Any]:
    if grant is None:
        return {"lease": None, "task": None, "already_yours": False}
    task = replies.in_full(grant.task, grant.now, grant.lease if grant.was_free else None)
    return {"lease": grant.lease, "task": task, "already_yours": grant.already_yours}


def _never_pooled(actor: Actor, task_id: str) -> Refusal:
    source, _, ref = task_id.partition(":")
    if source not in SOURCES:
        return no_such_task(task_id)
    is_open = SOURCES[source].find_work(actor, ref).status == "open"
    if source in ON_REQUEST:
        return refusals.not_in_pool(task_id, f"no_{source}_due")
    return refusals.not_in_pool(task_id, Absence.REASSIGNED if is_open else Absence.FINISHED)
