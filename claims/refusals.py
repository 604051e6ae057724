"""How a claim's holder is told to stop."""

from datetime import datetime

from claims.models import Claim
from holds.replies import holder_of
from operations.refusal import Refusal


def stop_requested(claim: Claim, now: datetime) -> Refusal:
    return Refusal(
        "stop_requested",
        f"Someone asked you to stop work on {claim.target}.",
        holder=holder_of(claim, now),
        reason=claim.reason or None,
        next="Stop now. Call update_work with release, or with merged if it is already merged.",
    )


def claim_ended(claim: Claim, now: datetime) -> Refusal:
    return Refusal(
        "claim_ended",
        f"Your claim on {claim.target} has ended ({claim.outcome_at(now)}).",
        end_reason=claim.outcome_at(now),
        next="Stop, and call start_work again before you carry on.",
    )
