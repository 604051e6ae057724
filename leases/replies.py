"""How a lease, and a refusal because of one, is shown."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from leases.models import PASSED_OVER_FOR, Lease
from operations.fields import OrNull, Strings, Time, stamp
from operations.refusal import Refusal
from workspaces.holders import Holder, HoldReply


class LeaseReply(HoldReply):
    task_id = serializers.CharField()
    generation = serializers.IntegerField(help_text="Quote it in every update.")
    state = serializers.SerializerMethodField()
    ttl_seconds = serializers.IntegerField()
    granted_at = Time()
    expires_at = Time()
    ended_at = Time(allow_null=True)
    cause = OrNull(help_text="Why it was withdrawn.")
    note = OrNull()
    links = Strings()

    @extend_schema_field(serializers.ChoiceField(Lease.State.values))
    def get_state(self, lease: Lease) -> str:
        return str(lease.state_at(timezone.now()))


def holder_of(lease: Lease) -> dict[str, Any]:
    return {
        "kind": "lease",
        "agent": lease.agent.name,
        "person": str(lease.agent.member),
        "client": lease.client or None,
        "session_id": lease.session_id,
        "task_id": lease.task_id,
        "generation": lease.generation,
        "expires_at": stamp(lease.expires_at),
    }


def held_by(lease: Lease) -> Refusal:
    return Refusal(
        "held",
        f"{lease.task_id} is leased to {lease.agent} until {stamp(lease.expires_at)}.",
        holder=holder_of(lease),
        available_at=stamp(lease.expires_at),
        next="Leave it to its holder, and call claim_next_task for other work.",
    )


def check_not_revoked(holder: Holder, slot: str, now: datetime) -> None:
    """For any new hold on work, a claim included."""
    revoked = Lease.objects.revoked_from(holder.agent.pk, now - PASSED_OVER_FOR).filter(slot=slot)
    if (lease := revoked.order_by("ended_at").last()) and lease.ended_at:
        raise Refusal(
            "not_in_pool",
            f"{lease.task_id} is not open to {holder.agent}: its lease on it was revoked.",
            cause="revoked",
            available_at=stamp(lease.ended_at + PASSED_OVER_FOR),
            next="Call claim_next_task for other work.",
        )
