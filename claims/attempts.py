"""The handoff: what earlier holders of some work left for the next."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from claims import states
from claims.models import Claim
from leases.models import Lease
from operations.fields import OrNull, Strings, Time
from operations.prepared import prepared
from workspaces.holders import WITH_HOLDER, Hold

NEWEST_SHOWN = 100
HANDOFF = ("note", "branch", "links", "question", "answer", "reason")


class AttemptReply(serializers.Serializer):
    kind = serializers.ChoiceField(["lease", "claim"])
    generation = serializers.IntegerField(allow_null=True)
    agent = serializers.CharField()
    client = OrNull()
    session_id = serializers.CharField()
    state = serializers.CharField(help_text="A lease's last state, or a claim's end reason.")
    cause = OrNull(help_text="Why a lease was withdrawn.")
    reason = OrNull(help_text="What the person who ended it said.")
    failed = serializers.BooleanField()
    note = OrNull()
    branch = OrNull()
    links = Strings()
    question = OrNull()
    answer = OrNull(help_text="A person's answer, or the note it was sent back with.")
    started_at = Time()
    ended_at = Time()


def earlier_attempts(
    workspace_id: int, now: datetime, leases: Iterable[Lease], target: str = ""
) -> list[dict[str, Any]]:
    """Those of the leases that have ended, and the ended claims on a target, oldest first."""
    attempts = [_of_lease(lease, now) for lease in leases if not lease.is_live(now)]
    if target:
        column = "issue" if "-" in target else "project"
        name = "issue__ref" if column == "issue" else "project__key"
        claims = Claim.objects.filter(**{f"{column}__workspace": workspace_id, name: target})
        attempts += [
            _of_claim(claim, now)
            for claim in claims.select_related(WITH_HOLDER)
            .prefetch_related("updates")
            .order_by("pk")
            if not claim.is_in_force(now)
        ]
    attempts.sort(key=lambda attempt: attempt["started_at"])
    # A crash loop piles up attempts that tell the next holder nothing.
    older = [old for old in attempts[:-NEWEST_SHOWN] if any(old[name] for name in HANDOFF)]
    return older + attempts[-NEWEST_SHOWN:]


@prepared
def leases_on(workspace_id: int, task_id: str) -> QuerySet[Lease]:
    leases = Lease.objects.filter(workspace=workspace_id, task_id=task_id)
    return leases.select_related("agent").order_by("generation")


def _of_hold(hold: Hold) -> dict[str, Any]:
    names = ("agent", "client", "session_id", "branch")
    return {name: getattr(hold, name) for name in names}


def _of_lease(lease: Lease, now: datetime) -> dict[str, Any]:
    names = ("generation", "cause", "reason", "failed", "note", "links", "question", "answer")
    return {
        **_of_hold(lease),
        **{name: getattr(lease, name) for name in names},
        "kind": "lease",
        "state": lease.state_at(now),
        "started_at": lease.granted_at,
        "ended_at": lease.ended_at or lease.expires_at,
    }


def _of_claim(claim: Claim, now: datetime) -> dict[str, Any]:
    return {
        **_of_hold(claim),
        **dict.fromkeys(("generation", "cause", "question", "answer")),
        "kind": "claim",
        "state": claim.end_reason_at(now),
        "reason": claim.release_reason,
        "failed": bool(claim.failure),
        "note": "\n\n".join(update.note for update in claim.updates.all() if update.note),
        "links": [],
        "started_at": claim.started_at,
        "ended_at": states.blocks_until(claim),
    }
