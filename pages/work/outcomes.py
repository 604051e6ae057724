"""How a hold ended, in a word and a colour."""

from datetime import datetime
from typing import NamedTuple

from holds.models import Cause, Hold, Outcome


class Badge(NamedTuple):
    label: str
    tone: str


TONES = {Outcome.COMPLETED: "green", Outcome.MERGED: "green", Outcome.EXPIRED: "amber"}


def badge_of(hold: Hold, now: datetime) -> Badge | None:
    if hold.is_in_force(now):
        return None
    if hold.question:
        return Badge("Asked", "violet")
    if hold.failed:
        return Badge("Failed", "red")
    if hold.cause == Cause.REVOKED:
        return Badge("Revoked", "gray")
    outcome = Outcome(hold.outcome_at(now))
    return Badge(outcome.label, TONES.get(outcome, "gray"))
