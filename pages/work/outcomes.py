"""How a hold ended, in a word and a colour."""

from datetime import datetime
from typing import NamedTuple

from claims.models import Claim
from leases.models import Lease


class Outcome(NamedTuple):
    label: str
    tone: str


LEASE_TONES: dict[str, str] = {Lease.State.COMPLETED: "green", Lease.State.EXPIRED: "amber"}


def of_lease(lease: Lease, now: datetime) -> Outcome | None:
    if lease.is_live(now):
        return None
    if lease.question:
        return Outcome("Asked", "violet")
    if lease.failed:
        return Outcome("Failed", "red")
    if lease.cause == Lease.Cause.REVOKED:
        return Outcome("Revoked", "gray")
    state = lease.state_at(now)
    return Outcome(state.capitalize(), LEASE_TONES.get(state, "gray"))


def of_claim(claim: Claim, now: datetime) -> Outcome | None:
    if claim.is_in_force(now):
        return None
    reason = Claim.EndReason(claim.end_reason_at(now))
    return Outcome(reason.label, "green" if reason == Claim.EndReason.MERGED else "gray")
