"""The refusals that several calls about a claim share."""

from datetime import datetime

from claims.models import Claim
from holds.replies import holder_of
from operations.refusal import Refusal
from tracker.models import Project
from tracker.permissions import may_steer
from workspaces.actors import Actor


def check_may_steer(actor: Actor, project: Project, claim: Claim, now: datetime) -> None:
    if not may_steer(actor, project, claim.agent):
        raise Refusal(
            "forbidden",
            f"{claim.target} is claimed by another person's agent, {claim.agent}.",
            holder=holder_of(claim, now),
            next=f"Ask {claim.agent.member}, or someone who manages {project}, to free it.",
        )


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
