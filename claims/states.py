"""A claim's state, computed from its timestamps. Pure: no state waits for a background job."""

from datetime import datetime, timedelta
from enum import StrEnum

from holds.models import Hold

IDLE_AFTER = timedelta(minutes=15)


class State(StrEnum):
    ENDED = "ended"
    EXECUTION_EXPIRED = "execution_expired"
    CANCELLING = "cancelling"
    ABANDONED = "abandoned"
    RECOVERY_REQUIRED = "recovery_required"
    IDLE = "idle"
    INTEGRATING = "integrating"
    IN_EXECUTION = "in_execution"

    @property
    def label(self) -> str:
        return "Held, idle" if self is State.IDLE else self.replace("_", " ").capitalize()


LAPSED = frozenset({State.EXECUTION_EXPIRED, State.ABANDONED})


def state_of(claim: Hold, now: datetime) -> State:
    if claim.ended_at:
        is_visible = claim.lapsed_as and not (claim.superseded or claim.dismissed)
        return State(claim.lapsed_as) if is_visible else State.ENDED
    if claim.release_requested_at:
        expired = now >= claim.ends_at
        return State.EXECUTION_EXPIRED if expired else State.CANCELLING
    if now >= claim.expires_at:
        return State.ABANDONED
    if claim.failure:
        return State.RECOVERY_REQUIRED
    if now >= quiet_from(claim):
        return State.IDLE
    return State.INTEGRATING if claim.merging else State.IN_EXECUTION


def quiet_from(claim: Hold) -> datetime:
    """When the claim turns idle, and may be taken over."""
    return claim.last_activity_at + IDLE_AFTER
