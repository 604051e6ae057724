"""How a caller is told that it cannot have a task, or no longer has it."""

from datetime import datetime
from typing import Any

from holds.models import Outcome
from inbox.availability import IN_WORDS
from leases.models import Lease
from operations.fields import stamp
from operations.refusal import Refusal

OTHER_WORK = "Call claim_next_task for other work."
STOP = "Stop working on this task, and call claim_next_task for other work."


def not_in_pool(task_id: str, cause: str, until: datetime | None = None, **more: Any) -> Refusal:
    return Refusal(
        "not_in_pool",
        f"{task_id} is not in the inbox: {IN_WORDS[cause]}.",
        cause=str(cause),
        available_at=until and stamp(until),
        **{"next": OTHER_WORK, **more},
    )


def lost(task_id: str, present_holder: dict[str, Any] | None = None) -> Refusal:
    detail = f"This session does not hold {task_id} with that generation."
    return Refusal("lease_lost", detail, holder=present_holder, next=STOP)


def unchecked(lease: Lease) -> Refusal:
    return Refusal(
        "work_not_done",
        f"{lease.target} is finished only by its runner, once the runner's check has passed.",
        next="Finish the work and exit. The runner then runs the check.",
    )


def ended(lease: Lease, now: datetime) -> Refusal:
    match lease.outcome_at(now):
        case Outcome.EXPIRED:
            return Refusal(
                "lease_expired",
                f"Your lease on {lease.target} expired at {stamp(lease.expires_at)}.",
                next="Before you carry on, call claim_task with this generation as "
                "resume_generation.",
            )
        case Outcome.WITHDRAWN:
            return Refusal(
                "lease_withdrawn",
                f"Your lease on {lease.target} was withdrawn: {lease.get_cause_display()}.",
                cause=lease.cause,
                reason=lease.reason or None,
                next=STOP,
            )
    detail = f"Your lease on {lease.target} is already {lease.outcome}."
    return Refusal("lease_lost", detail, next=STOP)
