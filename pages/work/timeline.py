"""The history of an issue, a case, a project or a task: every edit, attempt and decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from claims.models import Claim
from holds.models import Held, Hold, Outcome, Update
from holds.output.models import Chunk
from leases.models import Lease
from pages.frame.access import PageRequest
from pages.frame.wording import label_of
from pages.work import overlaps
from pages.work.changes import Change, changes_in, shown
from pages.work.outcomes import badge_of
from tracker.projects import LOGGED_APART
from workspaces.models import LogEntry, Workspace

SHOWN = 50
EDITED = "edited it"
UPDATES = {
    "plan": "made a plan",
    "integrating": "began to merge",
    "failure": "reported a failure",
    "recovered": "recovered",
}
# Logs are for admins. These few entries are the work's own history, which every member may read.
DECISIONS = {
    "issue.edited": EDITED,
    "issue.status_changed": "changed the status to {new}{old}",
    "issue.sent_back": "sent it back",
    "issue.approved": "approved it",
    "issue.changes_requested": "requested changes",
    "issue.landed": "landed it",
    "issue.landing_failed": "could not land it",
    "issue.landed_late": "landed it after its approval had ended",
    "issue.put_on_hold": "put it on hold",
    "issue.hold_lifted": "lifted the hold",
    "case.edited": EDITED,
    "case.assigned": "assigned it as {assignment}",
    "case.assignment_edited": "changed the assignment {assignment}",
    "project.edited": EDITED,
    **{f"project.{name}_changed": EDITED for name in (*LOGGED_APART, "budget")},
    "project.status_changed": "changed the status to {new}{old}",
    "issues.imported": "imported issues: {created} new, {updated} updated",
    "cases.imported": "imported test cases: {created} new, {updated} updated",
    "project.paused": "paused its inbox",
    "project.resumed": "resumed its inbox",
    "task.pinned": "pinned it",
    "task.unpinned": "unpinned it",
    "task.snoozed": "snoozed it",
    "task.woken": "woke it",
    "task.requeued": "requeued it",
}
CREATIONS = ("issue.created", "case.created", "project.created")
SAID_BY = {"issue.approved": "approved_by", "issue.landed": "merged_commit"}
"""Decisions whose words already tell of a field's change."""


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
    changes: Sequence[Change] = ()


@dataclass(frozen=True)
class Timeline:
    events: list[Event]
    has_earlier: bool
    creator: str = ""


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
    entries = _entries(request.workspace, [task_id, target], most)
    events += _of_log([entry for entry in entries if entry.action in DECISIONS], whole=not most)
    events = sorted(events, key=lambda event: event.at)[::-1]
    creator = next((entry.actor for entry in entries if entry.action in CREATIONS), "")
    return Timeline(events[: most and SHOWN], most is not None and len(events) > SHOWN, creator)


def _entries(workspace: Workspace, targets: list[str], most: int | None) -> list[LogEntry]:
    """Oldest first. Sorted here: ORDER BY would tempt the planner away from the target's index."""
    about_it = workspace.log.filter(target__in=targets, action__in=[*DECISIONS, *CREATIONS])
    # Entries of one moment may be drawn as one, so more are read than are shown.
    ids = sorted(about_it.values_list("pk", flat=True))[-3 * most if most else 0 :]
    wanted = LogEntry.objects.filter(pk__in=ids) if most else about_it
    return sorted(wanted, key=lambda entry: entry.pk)


def _of_log(entries: list[LogEntry], whole: bool) -> list[Event]:
    said = {(each.at, label_of(SAID_BY[each.action])) for each in entries if each.action in SAID_BY}
    events: list[Event] = []
    for entry in entries:
        event = _of_entry(entry, whole)
        if event.what != EDITED:
            events.append(event)
            continue
        changes = [change for change in event.changes if (entry.at, change.label) not in said]
        last = events[-1] if events else None
        if last and (last.at, last.actor, last.what) == (entry.at, entry.actor, EDITED):
            events[-1] = replace(last, changes=[*last.changes, *changes])
        elif changes:
            events.append(replace(event, changes=changes))
    return events


def _of_entry(entry: LogEntry, whole: bool) -> Event:
    details, what = entry.details, DECISIONS[entry.action]
    texts = [("", details.get("note") or details.get("answer", ""))]
    changes = changes_in(entry, whole=whole)
    if entry.action.endswith(".status_changed"):
        old, new = ((details[end] or "").replace("_", " ") for end in ("old", "new"))
        details, changes = {"old": old and f", from {old}", "new": new}, []
    elif entry.action in ("issue.put_on_hold", "issue.hold_lifted"):
        texts.append(("The reason was", details.get("old", "")))
    elif entry.action == "case.assigned":
        what += " to {assignee}"
        details = details | {"assignee": shown("assignee", details.get("assignee"))}
    return Event(
        f"log-{entry.pk}",
        entry.at,
        entry.actor,
        what.format(**details),
        texts=texts,
        changes=changes,
    )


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
            is_merged = claim.merged_late_at or claim.outcome == Outcome.MERGED
            what = f"merged {claim.commit[:12]}" if is_merged else "no longer holds it"
            if claim.merged_late_at:
                lapse = Outcome(claim.outcome).label
                yield Event(f"{key}-lapse", claim.ends_at, agent, "no longer held it", badge=lapse)
            at = claim.merged_late_at or claim.ends_at
            yield Event(f"{key}-end", at, agent, what, outcome.tone, outcome.label)


def _of_update(update: Update, agent: str) -> Event:
    what = UPDATES.get(update.action, "wrote")
    if update.action == "next_phase":
        what = f"moved on to {update.stage}"
    tone = "red" if update.action == "failure" else "gray"
    return Event(f"update-{update.pk}", update.at, agent, what, tone, texts=[("", update.note)])
