"""What a holder's call on its lease may do, given how the lease stands. Pure."""

from datetime import datetime
from typing import Any

from leases.models import Lease
from operations.fields import stamp
from operations.refusal import Refusal
from workspaces.holders import Holder

HEARTBEAT, RELEASE, COMPLETE = "heartbeat", "release", "complete"
STOP = "Stop working on this task, and call claim_next_task for other work."

NEEDLESS_AFTER: dict[str, tuple[str, ...]] = {
    Lease.State.EXPIRED: (RELEASE,),
    Lease.State.RELEASED: (RELEASE,),
    Lease.State.COMPLETED: (RELEASE, COMPLETE),
}


def lost(task_id: str, present_holder: dict[str, Any] | None = None) -> Refusal:
    detail = f"This session does not hold {task_id} with that generation."
    return Refusal("lease_lost", detail, holder=present_holder, next=STOP)


def withdrawn(lease: Lease) -> Refusal:
    return Refusal(
        "lease_withdrawn",
        f"Your lease on {lease.task_id} was withdrawn: {lease.get_cause_display()}.",
        cause=lease.cause,
        reason=lease.reason or None,
        next=STOP,
    )


def ended(lease: Lease) -> Refusal:
    if lease.recorded_state == Lease.State.WITHDRAWN:
        return withdrawn(lease)
    detail = f"Your lease on {lease.task_id} is already {lease.recorded_state}."
    return Refusal("lease_lost", detail, next=STOP)


def is_already_done(lease: Lease, action: str, now: datetime) -> bool:
    """For the task's latest lease: False if the action may go ahead, True if it is needless."""
    state = lease.state_at(now)
    if state == Lease.State.HELD:
        return False
    if action in NEEDLESS_AFTER.get(state, ()):
        return True
    if state == Lease.State.EXPIRED:
        raise Refusal(
            "lease_expired",
            f"Your lease on {lease.task_id} expired at {stamp(lease.expires_at)}.",
            next="Before you carry on, call claim_task with this generation as resume_generation.",
        )
    raise ended(lease)


def is_own_and_latest(lease: Lease, holder: Holder, latest_generation: int) -> bool:
    return lease.is_held_by(holder) and lease.generation >= latest_generation
