"""A claim's state, computed from its timestamps. Pure: no state waits for a background job."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claims.models import Claim

IDLE_AFTER = timedelta(minutes=15)
STOP_GRACE = timedelta(seconds=60)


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


END_REASON_OF_LAPSE = {State.EXECUTION_EXPIRED: "stopped", State.ABANDONED: "abandoned"}
LAPSED = frozenset(END_REASON_OF_LAPSE)
BLOCKING = frozenset(State) - LAPSED - {State.ENDED}


def state_of(claim: "Claim", now: datetime) -> State:
    if claim.ended_at:
        still_drawn = claim.lapsed_as and not (claim.superseded or claim.dismissed)
        return State(claim.lapsed_as) if still_drawn else State.ENDED
    if claim.release_requested_at:
        expired = now >= claim.release_requested_at + STOP_GRACE
        return State.EXECUTION_EXPIRED if expired else State.CANCELLING
    if now >= claim.abandon_at:
        return State.ABANDONED
    if claim.failure:
        return State.RECOVERY_REQUIRED
    if now >= quiet_from(claim):
        return State.IDLE
    return State.INTEGRATING if claim.merging else State.IN_EXECUTION


def quiet_from(claim: "Claim") -> datetime:
    """When the claim turns idle, and may be taken over."""
    return claim.last_activity_at + IDLE_AFTER


def blocks_until(claim: "Claim") -> datetime:
    """When the claim stopped blocking others, or will if nothing more happens."""
    if claim.ended_at:
        return claim.ended_at
    if claim.release_requested_at:
        return claim.release_requested_at + STOP_GRACE
    return claim.abandon_at
