"""The handoff: what earlier holders of some work left for the next."""

from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db.models import Prefetch, Q
from rest_framework import serializers

from holds.costs.replies import UsageReply
from holds.credit import builders_of
from holds.models import IS_CLAIM, Hold, Update
from operations.fields import OrNull, Strings, Time
from operations.text import head_and_tail
from tracker.models import Issue

NEWEST_SHOWN = 100
OLDER_SHOWN = 10
"""Of those with a person's answer, and as many again of those that left anything else."""
NOTES_OF_A_CLAIM = 50
MAX_NOTE_BYTES = 64 * 1024
ROOM_FOR_TEXT = 64 * 1024
SHORT_TEXT = 500
TEXTS = ("note", "question", "answer", "reason")
HANDOFF = (*TEXTS, "branch", "links")
RECORDED_TEXTS = ("diffstat", "check_output")
STARTED = itemgetter("started_at")

Attempt = dict[str, Any]


class CheckReply(serializers.Serializer):
    command = serializers.CharField(source="check_command")
    passed = serializers.BooleanField(source="check_passed")
    output = serializers.CharField(source="check_output", help_text="The end of it.")


class AttemptReply(serializers.Serializer):
    kind = serializers.ChoiceField(Hold.Kind.values)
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
    commit = OrNull()
    diffstat = OrNull(help_text="Of its commit, against the default branch.")
    check = CheckReply(allow_null=True, help_text="Null unless a runner's check has run.")
    links = Strings()
    question = OrNull()
    answer = OrNull(help_text="A person's answer, or the note it was sent back with.")
    usage = UsageReply(allow_null=True, help_text="Null if it reported none.")
    started_at = Time()
    ended_at = Time()


def earlier_attempts(now: datetime, *, leases: Q | None, claims: Q | None) -> list[Attempt]:
    """Those of these holds that have ended, oldest first.

    This runs inside a grant, so neither its work nor its size may grow with the history.
    """
    holds = (_leases(leases) if leases else []) + (_claims(claims) if claims else [])
    ended = (_as_attempt(hold, now) for hold in holds if not hold.is_in_force(now))
    attempts = sorted(ended, key=STARTED)
    # A crash loop piles up attempts that tell the next holder nothing.
    older = [old for old in attempts[:-NEWEST_SHOWN] if any(old[name] for name in HANDOFF)]
    answered_last = sorted(older, key=lambda old: bool(old["answer"]))
    older = sorted(answered_last[-2 * OLDER_SHOWN :], key=STARTED)
    return [_with_check(attempt) for attempt in _fitted(older + attempts[-NEWEST_SHOWN:])]


def handed_in(issue: Issue) -> dict[str, Any]:
    """What the holder who built the issue said of it, and what its runner found."""
    hold = builders_of([issue]).get(issue.pk)
    if hold is None:
        return {"summary": "", "diffstat": "", "last_check": None}
    # Another commit's check says nothing of this one.
    is_its_commit = hold.commit == issue.commit
    return {
        "author": hold.agent.name,
        "links": hold.links,
        "summary": hold.note if hold.is_lease else hold.last_word,
        "diffstat": hold.diffstat if is_its_commit else "",
        "last_check": hold if is_its_commit and hold.check_passed is not None else None,
    }


def _leases(which: Q) -> list[Hold]:
    newest_first = (
        Hold.objects.filter(which).select_related("agent", "usage").order_by("-generation")
    )
    found = list(newest_first[: NEWEST_SHOWN + 1])  # one of them may be in force
    if len(found) > NEWEST_SHOWN:
        older = newest_first.filter(generation__lt=found[-1].generation)
        left_nothing = {name: [] if name == "links" else "" for name in HANDOFF}
        found += older.exclude(answer="")[:OLDER_SHOWN]
        found += older.filter(answer="").exclude(**left_nothing)[:OLDER_SHOWN]
    return sorted(found, key=lambda lease: lease.generation)


def _claims(which: Q) -> list[Hold]:
    noted = Update.objects.exclude(note="").order_by("-pk")[:NOTES_OF_A_CLAIM]
    claims = Hold.objects.filter(IS_CLAIM, which).select_related("agent", "usage").order_by("-pk")
    found = list(claims.prefetch_related(Prefetch("updates", noted, "noted"))[: NEWEST_SHOWN + 1])
    for claim in found:
        notes = [update.note for update in reversed(claim.noted)]
        claim.note = head_and_tail("\n\n".join(notes), MAX_NOTE_BYTES)
    return [*reversed(found)]


def _as_attempt(hold: Hold, now: datetime) -> Attempt:
    as_stored = ("kind", "agent", "client", "session_id", "cause", "started_at", *HANDOFF)
    recorded = ("commit", "check_command", "check_passed", *RECORDED_TEXTS)
    return {
        **{name: getattr(hold, name) for name in (*as_stored, *recorded)},
        "generation": hold.generation or None,
        "state": hold.outcome_at(now),
        "failed": hold.failed or bool(hold.failure),
        "usage": getattr(hold, "usage", None),
        "ended_at": hold.ends_at,
    }


def _with_check(attempt: Attempt) -> Attempt:
    return attempt | {"check": None if attempt["check_passed"] is None else attempt}


def _fitted(attempts: list[Attempt]) -> list[Attempt]:
    """The newest keep their whole texts while there is room, and the others a short form."""
    room, names = ROOM_FOR_TEXT, (*TEXTS, *RECORDED_TEXTS, "check_command")
    for attempt in reversed(attempts):
        if room <= 0:
            attempt |= {name: head_and_tail(attempt[name], SHORT_TEXT) for name in names}
            attempt["links"] = attempt["links"][-1:]
        texts = [*(attempt[name] for name in names), *attempt["links"]]
        room -= sum(len(text.encode()) for text in texts)
    return attempts
