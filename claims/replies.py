"""How a claim, and a refusal because of one, is shown."""

from datetime import datetime
from typing import Any

from django.db.models import Prefetch
from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from claims import states
from claims.models import Claim
from operations.fields import OrNull, Strings, Time, stamp
from operations.refusal import Refusal
from tracker.models import Issue, Project
from tracker.permissions import may_steer
from workspaces.actors import Actor
from workspaces.holders import WITH_HOLDER, HoldReply


class ClaimReply(HoldReply):
    claim_id = serializers.IntegerField(source="pk")
    target = serializers.CharField()
    state = serializers.SerializerMethodField()
    end_reason = serializers.SerializerMethodField()
    stage = OrNull()
    phases = Strings()
    started_at = Time()
    last_activity_at = Time()
    abandon_at = Time(help_text="When it is abandoned, unless there is activity.")
    failure = OrNull(help_text="Why recovery is required.")
    release_requested_at = Time(allow_null=True)
    release_reason = OrNull()
    commit = OrNull()
    ended_at = serializers.SerializerMethodField()

    @extend_schema_field(serializers.ChoiceField([str(state) for state in states.State]))
    def get_state(self, claim: Claim) -> str:
        return str(claim.state_at(timezone.now()))

    @extend_schema_field(serializers.ChoiceField(Claim.EndReason.values, allow_null=True))
    def get_end_reason(self, claim: Claim) -> str | None:
        return str(claim.end_reason_at(timezone.now())) or None

    @extend_schema_field(Time(allow_null=True))
    def get_ended_at(self, claim: Claim) -> str | None:
        return None if claim.is_in_force(timezone.now()) else stamp(states.blocks_until(claim))


def with_drawn_claim() -> Prefetch:
    """For projects or issues: fetches what `drawn_claim` reads, in one query."""
    drawn = Claim.objects.drawn().select_related(WITH_HOLDER)
    return Prefetch("claims", drawn, to_attr="drawn_claims")


def drawn_claim(target: Project | Issue) -> Claim | None:
    return next(iter(target.drawn_claims), None)  # type: ignore[union-attr]


@extend_schema_field(ClaimReply)
class DrawnClaimField(serializers.Field):
    """The `claim` of a project or an issue."""

    presenter = ClaimReply()

    def __init__(self) -> None:
        super().__init__(source="*", allow_null=True)

    def to_representation(self, value: Project | Issue) -> Any:
        claim = drawn_claim(value)
        return claim and self.presenter.to_representation(claim)


def holder_of(claim: Claim, now: datetime) -> dict[str, Any]:
    return {
        "kind": "claim",
        "agent": claim.agent.name,
        "person": str(claim.agent.member),
        "client": claim.client or None,
        "session_id": claim.session_id,
        "claim_id": claim.pk,
        "target": claim.target,
        "state": str(claim.state_at(now)),
        "last_activity_at": stamp(claim.last_activity_at),
        "expires_at": stamp(states.blocks_until(claim)),
    }


def held_by(actor: Actor, project: Project, claim: Claim, now: datetime) -> Refusal:
    allowed, takeover_at = may_steer(actor, project, claim.agent), states.quiet_from(claim)
    if not allowed:
        advice = f"Leave it to {claim.agent}, or ask someone who manages {project.key} to free it."
    elif now < takeover_at:
        advice = (
            f"Leave it to {claim.agent}. If it stays quiet until {stamp(takeover_at)}, "
            "start_work with take_over can take it."
        )
    else:
        advice = "It has gone quiet. If its holder is gone, call start_work with take_over."
    return Refusal(
        "held",
        f"{claim.target} is claimed by {claim.agent} ({claim.state_at(now).label}).",
        holder=holder_of(claim, now),
        state=str(claim.state_at(now)),
        may_take_over=allowed,
        can_take_over=allowed and now >= takeover_at,
        takeover_at=stamp(takeover_at),
        next=advice,
    )


def stop_requested(claim: Claim, now: datetime) -> Refusal:
    return Refusal(
        "stop_requested",
        f"Someone asked you to stop work on {claim.target}.",
        holder=holder_of(claim, now),
        reason=claim.release_reason or None,
        next="Stop now. Call update_work with release, or with merged if it is already merged.",
    )


def claim_ended(claim: Claim, now: datetime) -> Refusal:
    return Refusal(
        "claim_ended",
        f"Your claim on {claim.target} has ended ({claim.end_reason_at(now)}).",
        end_reason=claim.end_reason_at(now),
        next="Stop, and call start_work again before you carry on.",
    )
