"""The history of an issue, a project or a task: every attempt, update and decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from claims.models import Claim
from holds.models import Held, Hold, Update
from holds.output.models import Chunk
from leases.models import Lease
from pages.frame.access import PageRequest
from pages.work import overlaps
from pages.work.outcomes import badge_of

SHOWN = 50
UPDATES = {
    "plan": "made a plan",
    "integrating": "began to merge",
    "failure": "reported a failure",
    "recovered": "recovered",
}
# Logs are for admins. These few entries are the work's own history, which every member may read.
DECISIONS = {
    "issue.status_changed": "changed the status to {new}",
    "issue.sent_back": "sent it back",
    "issue.approved": "approved it",
    "issue.changes_requested": "requested changes",
    "issue.landed": "landed it",
    "issue.landing_failed": "could not land it",
    "issue.landed_late": "landed it after its approval had ended",
    "issue.put_on_hold": "put it on hold",
    "issue.hold_lifted": "lifted the hold",
    "project.status_changed": "changed the status to {new}",
    "project.paused": "paused its inbox",
    "project.resumed": "resumed its inbox",
    "task.pinned": "pinned it",
    "task.unpinned": "unpinned it",
    "task.snoozed": "snoozed it",
    "task.woken": "woke it",
    "task.requeued": "requeued it",
}


@dataclass(frozen=True)
class Event:
    key: str
    at: datetime
    actor: str
    what: str
    tone: str = "gray"
    badge: str = ""
    hold: Hold | None = None
    texts: Sequence[tuple[str, str]] = ()
    """Markdown, each with a label that may be empty."""
    links: Sequence[str] = ()
    work: Hold | None = None
    """The attempt whose commit and check to show."""


@dataclass(frozen=True)
class Timeline:
    events: list[Event]
    has_earlier: bool


def timeline(
    request: PageRequest,
    *,
    task_id: str = "",
    target: str = "",
    claims: QuerySet[Claim] | None = None,
) -> Timeline:
    """Newest first. Only the latest, unless the address has `history=all`."""
    now = timezone.now()
    most = None if request.GET.get("history") == "all" else SHOWN + 1
    events: list[Event] = []
    leases = Lease.objects.filter(workspace=request.workspace, target=task_id)
    latest = list(_with_records(leases).order_by("-generation")[:most])[::-1]
    for lease, number in _numbered(latest):
        events += _of_lease(lease, number, now)
    if claims is not None:
        events += _of_claims(claims, now, most)
    decisions = request.workspace.log.filter(target__in=[task_id, target], action__in=DECISIONS)
    for entry in sorted(decisions, key=lambda entry: entry.pk):
        what = DECISIONS[entry.action].format(new=entry.details.get("new", "").replace("_", " "))
        note = entry.details.get("note") or entry.details.get("answer", "")
        events.append(Event(f"log-{entry.pk}", entry.at, entry.actor, what, texts=[("", note)]))
    events = sorted(events, key=lambda event: event.at)[::-1]
    return Timeline(events[: most and SHOWN], most is not None and len(events) > SHOWN)


def _numbered(in_a_row: Sequence[Lease]) -> Iterator[tuple[Lease, int]]:
    number = 0
    for lease in in_a_row:
        number = number + (not lease.resumed_from) if number else lease.attempt_number()
        yield lease, number


def _with_records(holds: QuerySet[Held]) -> QuerySet[Held]:
    has_log = Exists(Chunk.objects.filter(hold=OuterRef("pk")))
    related = holds.select_related("agent", "usage", "footprint")
    return related.prefetch_related(overlaps.first_files()).annotate(has_log=has_log)


def _of_lease(lease: Lease, number: int, now: datetime) -> Iterator[Event]:
    key, agent = f"lease-{lease.pk}", lease.agent.name
    texts = [("", lease.note), ("Question", lease.question)]
    texts += [("Reason", lease.reason)] if lease.cause else []
    began = f"{'resumed' if lease.resumed_from else 'began'} attempt {number}"
    outcome = badge_of(lease, now)
    if outcome is None:
        yield Event(
            key, lease.started_at, agent, began, "blue", "", lease, texts, lease.links, lease
        )
        return
    yield Event(key, lease.started_at, agent, began, hold=lease)
    what = f"ended attempt {number}"
    if lease.cause:
        what = f"lost attempt {number}: {lease.get_cause_display()}"
    at = lease.ends_at
    yield Event(
        f"{key}-end", at, agent, what, outcome.tone, outcome.label, None, texts, lease.links, lease
    )


def _of_claims(claims: QuerySet[Claim], now: datetime, most: int | None) -> Iterator[Event]:
    latest = list(_with_records(claims).order_by("-pk")[:most])[::-1]
    updates = list(Update.objects.filter(hold__in=latest).order_by("-pk")[:most])[::-1]
    for claim in latest:
        key, agent = f"claim-{claim.pk}", claim.agent.name
        yield Event(key, claim.started_at, agent, "claimed it", "blue", hold=claim)
        for update in updates:
            is_bare_ending = update.action in ("merged", "complete", "release") and not update.note
            if update.hold_id == claim.pk and not is_bare_ending:
                yield _of_update(update, agent)
        if asked_at := claim.release_requested_at:
            by, reason = claim.release_requested_by, [("", claim.reason)]
            yield Event(
                f"{key}-stop", asked_at, by, f"asked {agent} to stop", "amber", texts=reason
            )
        if outcome := badge_of(claim, now):
            what = f"merged {claim.commit[:12]}" if claim.commit else "no longer holds it"
            at = claim.ends_at
            yield Event(f"{key}-end", at, agent, what, outcome.tone, outcome.label)


def _of_update(update: Update, agent: str) -> Event:
    what = UPDATES.get(update.action, "wrote")
    if update.action == "next_phase":
        what = f"moved on to {update.stage}"
    tone = "red" if update.action == "failure" else "gray"
    return Event(f"update-{update.pk}", update.at, agent, what, tone, texts=[("", update.note)])
