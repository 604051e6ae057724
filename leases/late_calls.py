"""What a holder's call may still do once its lease has ended, or is no longer the latest."""

from datetime import datetime
from enum import StrEnum

from holds.holder import Holder
from holds.models import Outcome
from holds.replies import holder_of
from inbox.models import Task
from leases import refusals
from leases.lookups import holds_in_force, present_holder
from leases.models import Lease


class Action(StrEnum):
    HEARTBEAT = "heartbeat"
    RELEASE = "release"
    COMPLETE = "complete"


NEEDLESS_AFTER: dict[str, tuple[Action, ...]] = {
    Outcome.EXPIRED: (Action.RELEASE,),
    Outcome.RELEASED: (Action.RELEASE,),
    Outcome.COMPLETED: (Action.RELEASE, Action.COMPLETE),
}


def is_already_done(
    task: Task | None, lease: Lease, holder: Holder, action: Action, now: datetime
) -> bool:
    """False if the action may go ahead, True if it is needless; otherwise it is refused."""
    check_not_lost(task, lease, holder, now)
    if lease.is_in_force(now):
        return False
    if action in NEEDLESS_AFTER.get(lease.outcome_at(now), ()):
        return True
    raise refusals.ended(lease, now)


def check_not_lost(task: Task | None, lease: Lease, holder: Holder, now: datetime) -> None:
    """The lease is this holder's, and nobody has the task in its place."""
    if not lease.is_held_by(holder) or (task and lease.generation < task.generation):
        raise refusals.lost(lease.target, present_holder(task, now) if task else None)
    if task and task.is_claimed(now) and lease.outcome_at(now) == Outcome.EXPIRED:
        for claim in holds_in_force(task, now):
            if not claim.is_held_by(holder):
                raise refusals.lost(lease.target, holder_of(claim, now))
