"""How a hold, and a refusal because of one, is shown."""

from datetime import datetime
from typing import Any

from django.db.models import Prefetch
from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from claims import states
from holds.models import WITH_HOLDER, Hold, Outcome
from operations.fields import OrNull, Strings, Time, stamp
from operations.refusal import Refusal
from tracker.models import Issue, Project
from tracker.permissions import may_steer
from workspaces.actors import Actor

LEASE_OUTCOMES = (Outcome.RELEASED, Outcome.COMPLETED, Outcome.EXPIRED, Outcome.WITHDRAWN)
LEASE_STATES = ["held", *(outcome.value for outcome in LEASE_OUTCOMES)]
END_REASONS = [outcome for outcome in Outcome.values if outcome not in LEASE_OUTCOMES]


class HoldReply(serializers.Serializer):
    project = serializers.CharField(source="project_key")
    agent = serializers.CharField(source="agent.name")
    person = serializers.CharField(source="agent.member.user.username")
    client = OrNull()
    session_id = serializers.CharField()
    branch = OrNull()
    commit = OrNull()


class LeaseReply(HoldReply):
    task_id = serializers.CharField(source="target")
    generation = serializers.IntegerField(help_text="Quote it in every update.")
    state = serializers.SerializerMethodField()
    ttl_seconds = serializers.IntegerField()
    granted_at = Time(source="started_at")
    expires_at = Time()
    ended_at = Time(allow_null=True)
    cause = OrNull(help_text="Why it was withdrawn.")
    reason = OrNull(help_text="Given with a withdrawal, or how a review or a landing came out.")
    note = OrNull()
    links = Strings()

    @extend_schema_field(serializers.ChoiceField(LEASE_STATES))
    def get_state(self, lease: Hold) -> str:
        return str(lease.outcome_at(timezone.now()) or "held")


class ClaimReply(HoldReply):
    claim_id = serializers.IntegerField(source="pk")
    target = serializers.CharField()
    state = serializers.SerializerMethodField()
    end_reason = serializers.SerializerMethodField()
    reserve = serializers.BooleanField(
        source="reserves", help_text="The project's tasks are for its holder while it is in force."
    )
    stage = OrNull()
    phases = Strings()
    started_at = Time()
    last_activity_at = Time()
    abandon_at = Time(
        source="expires_at", help_text="When it is abandoned, unless there is activity."
    )
    failure = OrNull(help_text="Why recovery is required.")
    release_requested_at = Time(allow_null=True)
    release_reason = OrNull(source="reason")
    ended_at = serializers.SerializerMethodField()

    @extend_schema_field(serializers.ChoiceField([str(state) for state in states.State]))
    def get_state(self, claim: Hold) -> str:
        return str(states.state_of(claim, timezone.now()))

    @extend_schema_field(serializers.ChoiceField(END_REASONS, allow_null=True))
    def get_end_reason(self, claim: Hold) -> str | None:
        return str(claim.outcome_at(timezone.now())) or None

    @extend_schema_field(Time(allow_null=True))
    def get_ended_at(self, claim: Hold) -> str | None:
        return None if claim.is_in_force(timezone.now()) else stamp(claim.ends_at)


def with_visible_claim() -> Prefetch:
    """For projects or issues: fetches what `visible_claim` reads, in one query."""
    visible = Hold.objects.visible().select_related(WITH_HOLDER)
    return Prefetch("holds", visible, to_attr="visible_claims")


def visible_claim(target: Project | Issue) -> Hold | None:
    return next(iter(target.visible_claims), None)  # type: ignore[union-attr]


@extend_schema_field(ClaimReply)
class VisibleClaimField(serializers.Field):
    """The `claim` of a project or an issue."""

    presenter = ClaimReply()

    def get_attribute(self, instance: Project | Issue) -> Hold | None:
        return visible_claim(instance)

    def to_representation(self, value: Hold) -> Any:
        return self.presenter.to_representation(value)


def holder_of(hold: Hold, now: datetime) -> dict[str, Any]:
    who = {
        "kind": hold.kind,
        "agent": hold.agent.name,
        "person": str(hold.agent.member),
        "client": hold.client or None,
        "session_id": hold.session_id,
        "expires_at": stamp(hold.ends_at),
    }
    if hold.is_lease:
        return {**who, "task_id": hold.target, "generation": hold.generation}
    return {
        **who,
        "claim_id": hold.pk,
        "target": hold.target,
        "state": str(states.state_of(hold, now)),
        "reserve": hold.reserves,
        "last_activity_at": stamp(hold.last_activity_at),
    }


def leased_to_another(lease: Hold, now: datetime) -> Refusal:
    return Refusal(
        "held",
        f"{lease.target} is leased to {lease.agent} until {stamp(lease.expires_at)}.",
        holder=holder_of(lease, now),
        available_at=stamp(lease.expires_at),
        next="Leave it to its holder, and call claim_next_task for other work.",
    )


def claimed_by_another(actor: Actor, project: Project, claim: Hold, now: datetime) -> Refusal:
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
    state = states.state_of(claim, now)
    return Refusal(
        "held",
        f"{claim.target} is claimed by {claim.agent} ({state.label}).",
        holder=holder_of(claim, now),
        state=str(state),
        may_take_over=allowed,
        can_take_over=allowed and now >= takeover_at,
        takeover_at=stamp(takeover_at),
        next=advice,
    )
