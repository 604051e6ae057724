"""What a hold is for and how it ended, in a word and a colour."""

from datetime import datetime
from typing import NamedTuple

from holds.models import Cause, Hold, Outcome
from inbox.models import Source


class Badge(NamedTuple):
    label: str
    tone: str


TONES = {Outcome.COMPLETED: "green", Outcome.MERGED: "green", Outcome.EXPIRED: "amber"}
STEPS: dict[str, Badge] = {
    Source.REVIEW: Badge("Reviewing", "violet"),
    Source.MERGE: Badge("Landing", "blue"),
}
# By the `reason` of a completed lease on a review or a merge.
VERDICTS = {
    "approve": Badge("Approved", "violet"),
    "request_changes": Badge("Changes requested", "amber"),
    "landed": Badge("Landed", "green"),
    "conflict": Badge("Conflict", "amber"),
    "check_failed": Badge("Check failed", "red"),
}


def step_of(lease: Hold) -> Badge | None:
    """None for building, which is what most leases are for."""
    return STEPS.get(lease.target.partition(":")[0])


def badge_of(hold: Hold, now: datetime) -> Badge | None:
    if hold.is_in_force(now):
        return None
    if hold.merged_late_at:
        return Badge("Merged late", "green")
    if hold.question:
        return Badge("Asked", "violet")
    if hold.failed:
        return Badge("Failed", "red")
    if hold.cause == Cause.REVOKED:
        return Badge("Revoked", "gray")
    if hold.outcome == Outcome.COMPLETED and hold.reason in VERDICTS:
        return VERDICTS[hold.reason]
    outcome = Outcome(hold.outcome_at(now))
    return Badge(outcome.label, TONES.get(outcome, "gray"))
