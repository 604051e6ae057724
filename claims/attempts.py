"""The handoff: what earlier holders of some work left for the next."""

from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db.models import Prefetch, Q
from rest_framework import serializers

from claims import states
from claims.models import Claim, ClaimUpdate
from leases.models import Lease
from leases.transitions import MAX_NOTE_BYTES
from operations.fields import OrNull, Strings, Time
from operations.text import head_and_tail
from workspaces.holders import Hold

NEWEST_SHOWN = 100
OLDER_SHOWN = 10
"""Of those with a person's answer, and as many again of those that left anything else."""
NOTES_OF_A_CLAIM = 50
ROOM_FOR_TEXT = 64 * 1024
SHORT_TEXT = 500
TEXTS = ("note", "question", "answer", "reason")
HANDOFF = (*TEXTS, "branch", "links")
STARTED = itemgetter("started_at")

Attempt = dict[str, Any]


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
    workspace_id: int, now: datetime, leases: Q | None, target: str = ""
) -> list[Attempt]:
    """Those of the leases that have ended, and the ended claims on a target, oldest first.

    This runs inside a grant, so neither its work nor its size may grow with the history.
    """
    attempts = []
    if leases:
        attempts += [_of_lease(lease, now) for lease in _leases(leases) if not lease.is_live(now)]
    if target:
        claims = _claims(workspace_id, target)
        attempts += [_of_claim(claim, now) for claim in claims if not claim.is_in_force(now)]
    attempts.sort(key=STARTED)
    # A crash loop piles up attempts that tell the next holder nothing.
    older = [old for old in attempts[:-NEWEST_SHOWN] if any(old[name] for name in HANDOFF)]
    answered_last = sorted(older, key=lambda old: bool(old["answer"]))
    older = sorted(answered_last[-2 * OLDER_SHOWN :], key=STARTED)
    return _fitted(older + attempts[-NEWEST_SHOWN:])


def _leases(which: Q) -> list[Lease]:
    newest_first = Lease.objects.filter(which).select_related("agent").order_by("-generation")
    found = list(newest_first[: NEWEST_SHOWN + 1])  # one of them may be live
    if len(found) > NEWEST_SHOWN:
        older = newest_first.filter(generation__lt=found[-1].generation)
        left_nothing = {name: [] if name == "links" else "" for name in HANDOFF}
        found += older.exclude(answer="")[:OLDER_SHOWN]
        found += older.filter(answer="").exclude(**left_nothing)[:OLDER_SHOWN]
    return sorted(found, key=lambda lease: lease.generation)


def _claims(workspace_id: int, target: str) -> list[Claim]:
    column, name = ("issue", "issue__ref") if "-" in target else ("project", "project__key")
    claims = Claim.objects.filter(**{f"{column}__workspace": workspace_id, name: target})
    noted = ClaimUpdate.objects.exclude(note="").order_by("-pk")[:NOTES_OF_A_CLAIM]
    claims = claims.select_related("agent").prefetch_related(Prefetch("updates", noted, "noted"))
    return list(claims.order_by("-pk")[: NEWEST_SHOWN + 1])[::-1]


def _fitted(attempts: list[Attempt]) -> list[Attempt]:
    """The newest keep their whole texts while there is room, and the others a short form."""
    room = ROOM_FOR_TEXT
    for attempt in reversed(attempts):
        if room <= 0:
            attempt |= {name: head_and_tail(attempt[name] or "", SHORT_TEXT) for name in TEXTS}
            attempt["links"] = attempt["links"][-1:]
        texts = [*(attempt[name] or "" for name in TEXTS), *attempt["links"]]
        room -= sum(len(text.encode()) for text in texts)
    return attempts


def _of_hold(hold: Hold) -> dict[str, Any]:
    names = ("agent", "client", "session_id", "branch")
    return {name: getattr(hold, name) for name in names}


def _of_lease(lease: Lease, now: datetime) -> Attempt:
    names = ("generation", "cause", "reason", "failed", "note", "links", "question", "answer")
    return {
        **_of_hold(lease),
        **{name: getattr(lease, name) for name in names},
        "kind": "lease",
        "state": lease.state_at(now),
        "started_at": lease.granted_at,
        "ended_at": lease.ended_at or lease.expires_at,
    }


def _of_claim(claim: Claim, now: datetime) -> Attempt:
    notes = [update.note for update in reversed(claim.noted)]  # type: ignore[attr-defined]
    return {
        **_of_hold(claim),
        **dict.fromkeys(("generation", "cause", "question", "answer")),
        "kind": "claim",
        "state": claim.end_reason_at(now),
        "reason": claim.release_reason,
        "failed": bool(claim.failure),
        "note": head_and_tail("\n\n".join(notes), MAX_NOTE_BYTES),
        "links": [],
        "started_at": claim.started_at,
        "ended_at": states.blocks_until(claim),
    }
