"""A lease's life after its grant, and what each step does to the task. Callers hold its row."""

from datetime import datetime
from typing import Any

from claims import replies as claim_replies
from claims.models import Claim
from inbox import groups, memory, rows, setbacks
from inbox.models import Task
from leases import replies as lease_replies
from leases import standing, transitions
from leases.models import Lease
from operations.operation import Arguments
from workspaces.actors import Actor
from workspaces.holders import WITH_HOLDER, Holder


def as_resumed(task: Task, lease: Lease) -> Lease:
    """The lease that carries this one on, if there is one. A running command knows no other."""
    if lease.generation >= task.generation or lease.recorded_state != Lease.State.EXPIRED:
        return lease
    latest = Lease.objects.filter(
        workspace=task.workspace_id, task_id=task.task_id, generation=task.generation
    )
    return latest.filter(resumed_from__lte=lease.generation).first() or lease


def is_already_done(
    task: Task | None, lease: Lease, holder: Holder, action: str, now: datetime
) -> bool:
    """Judge a holder's call on a lease. `task` is None once its source is deleted."""
    check_not_lost(task, lease, holder, now)
    return standing.is_already_done(lease, action, now)


def check_not_lost(task: Task | None, lease: Lease, holder: Holder, now: datetime) -> None:
    if not standing.is_own_and_latest(lease, holder, task.generation if task else 0):
        raise standing.lost(lease.task_id, present_holder(task, now) if task else None)
    if task and task.is_claimed(now) and lease.state_at(now) == Lease.State.EXPIRED:
        claim = _claim_on(task, now)
        if claim and not claim.is_held_by(holder):
            raise standing.lost(lease.task_id, claim_replies.holder_of(claim, now))


def present_holder(task: Task, now: datetime) -> dict[str, Any] | None:
    if task.is_leased(now) and (lease := rows.open_leases([task]).get(task.slot)):
        return lease_replies.holder_of(lease)
    claim = _claim_on(task, now) if task.is_claimed(now) else None
    return claim_replies.holder_of(claim, now) if claim else None


def heartbeat(task: Task, lease: Lease, update: Arguments, now: datetime) -> None:
    transitions.heartbeat(lease, update, now)
    rows.mirror_lease(task, lease.expires_at)


def release(actor: Actor, task: Task, lease: Lease, update: Arguments, now: datetime) -> None:
    transitions.release(actor, lease, update, now)
    rows.mirror_lease(task, None)
    setbacks.after_release(actor, task, lease, now)
    regroup(actor, task, now)


def complete(actor: Actor, task: Task, lease: Lease, update: Arguments, now: datetime) -> None:
    """The caller goes on to finish the work, in the same transaction."""
    transitions.complete(actor, lease, update, now)
    rows.mirror_lease(task, None)
    if memory.remembers(task):
        rows.change(task, **rows.NEW_WORK)


def withdraw(
    actor: Actor, task: Task, lease: Lease, cause: str, now: datetime, reason: str = ""
) -> None:
    transitions.withdraw(actor, lease, cause, now, reason)
    rows.mirror_lease(task, None)
    regroup(actor, task, now)


def record_expiry(actor: Actor, task: Task, lease: Lease, now: datetime) -> None:
    transitions.record_expiry(actor, lease, now)
    setbacks.after_expiry(actor.workspace, task, lease, now)
    rows.mirror_lease(task, None)


def regroup(actor: Actor, task: Task, now: datetime) -> None:
    """A lease keeps a case out of its group, and fixes a group's members."""
    if task.signature:
        groups.regroup(actor, task.project_id, {task.signature}, now)


def _claim_on(task: Task, now: datetime) -> Claim | None:
    return (
        Claim.objects.in_force(now).filter(issue=task.issue_id).select_related(WITH_HOLDER).first()
    )
