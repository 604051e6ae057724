"""An issue's `on_hold`, from all that its source holds it back for.

Each reason is remembered apart, so that an export with fewer fields lifts none that it cannot see.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from intake.imports.plans import Plan
from intake.imports.survey import Family
from intake.imports.what_may_change import merge, remembered_form
from intake.readers import limits, on_hold_words
from intake.readers.records import OnHold, Tally
from intake.readers.text import shorten
from tracker.models import Issue
from tracker.models.issues import LONGEST_CHAIN

TAKEN = OnHold("Someone is assigned to it at its source.", holds_children=False)
UNSEEN_BLOCKERS = OnHold("It is blocked at its source by issues that Dibs does not know.")
UNSEEN_CHILDREN = OnHold("It has open sub-issues that Dibs does not know.", holds_children=False)
NAME_THE_BLOCKERS = (
    "On hold, because it is blocked by issues that the file only counts or does not hold. "
    "An export of them all by `gh issue list --json`, with blockedBy, links them instead."
)
# Beads offers an issue whatever its labels, and so does Dibs.
LABELS_SAY_NOTHING = ("beads", "dibs")


def note_unseen_links(
    plans: list[Plan], family: Family, find: Callable[[Collection[str]], dict[str, Any]]
) -> None:
    """For a batch of records that count their blockers or children, or name some elsewhere."""
    plans = [plan for plan in plans if plan.record.ties]
    outside = {key for plan in plans for key in plan.record.ties.open_elsewhere}
    known = {key for key, origin in find(outside).items() if origin.row_id} if outside else set()
    parents = [p.row for p in plans if p.row and any(p.record.ties.children_counted or ())]
    by_parent = Issue.objects.filter(parent__in=parents).values_list("parent")
    counts = by_parent.annotate(
        open=Count("pk", filter=Q(status__in=Issue.UNFINISHED)), total=Count("*")
    )
    stored = {pk: Tally(*tally) for pk, *tally in counts}
    for plan in plans:
        record, ties = plan.record, plan.record.ties
        if counted := ties.blockers_counted:
            linked = plan.before.get("blocked_by", ())
            is_unseen = counted.open and (
                "blocked_by" in record.fields or counted.total > len(linked)
            )
            is_unseen = not known.issuperset(ties.open_elsewhere) or is_unseen
            record.on_hold["blockers"] = UNSEEN_BLOCKERS if is_unseen else None
        if counted := ties.children_counted:
            here = stored.get(plan.row and plan.row.pk, Tally(0, 0))
            seen = max(here.open, family.unfinished_children.get(record.key, 0))
            is_unseen = counted.open > seen and counted.total > here.total
            record.on_hold["children"] = UNSEEN_CHILDREN if is_unseen else None


def follow_on_hold(plan: Plan, format: str, is_own: bool) -> None:
    """Amend a plan whose other fields are merged. `is_own`: the record is an export of its row."""
    record, row = plan.record, plan.row
    if not is_own:
        found = _remember_reasons(plan)
        if format not in LABELS_SAY_NOTHING:
            found += on_hold_words.of_labels(plan.to_remember.get("labels", ()))
    elif "stated" in record.on_hold:
        found = list(filter(None, [record.on_hold["stated"]]))
    else:
        return
    if format != "dibs" and not is_own and plan.to_remember.get("status", "open") != "open":
        found = []
    before = plan.before.get("on_hold", "")
    if not (found or before):
        return
    hold = _as_one(found, timezone.now())
    plan.to_remember["on_hold"] = remembered_form(hold.reason)
    current = row.on_hold if row else ""
    changes, conflicts = merge({"on_hold": before}, {"on_hold": hold.reason}, {"on_hold": current})
    # Whoever lifted the last hold here did not know of this one.
    if (changes and not _awaits_a_person(row)) or (conflicts and not current):
        plan.changes["on_hold"] = hold.reason
        if hold.until:
            plan.changes["on_hold_until"] = hold.until
        if not hold.holds_children:
            plan.changes["holds_children"] = False
    elif conflicts:
        plan.warnings.append(f"{row.ref} keeps the hold that it was given in Dibs.")
    if UNSEEN_BLOCKERS in found:
        plan.warnings.append(NAME_THE_BLOCKERS)


def _awaits_a_person(row: Issue | None) -> bool:
    return bool(row and row.place_in_chain > LONGEST_CHAIN)


def _remember_reasons(plan: Plan) -> list[OnHold]:
    remembered = plan.before.get("holds", {})
    said = _said_by(plan)
    if not (remembered or any(said.values())):
        return []
    found = {name: _read(*hold) for name, hold in remembered.items()} | said
    kept = {name: found[name] for name in sorted(found) if found[name]}
    plan.to_remember["holds"] = {name: _written(*hold) for name, hold in kept.items()}
    return list(kept.values())


def _said_by(plan: Plan) -> dict[str, Any]:
    record = plan.record
    said = dict(record.on_hold)
    # The survey sets these two where they apply.
    if "blocked_by" in record.fields:
        said.setdefault("waits", None)
    if "parent" in record.fields:
        said.setdefault("parts", None)
    if plan.row:
        said["not work"] = OnHold(record.not_work) if record.not_work else None
    # Any other issue that someone has is simply not pooled.
    if plan.before.get("pooled") and record.taken is not None:
        is_taken = record.taken and plan.row.any_agent and not record.fields.get("assignee")
        said["taken"] = TAKEN if is_taken else None
    return said


def _as_one(found: list[OnHold], now: datetime) -> OnHold:
    found = [hold for hold in found if not hold.until or hold.until > now]
    if not found:
        return OnHold("")
    ends = [hold.until for hold in found if hold.until]
    return OnHold(
        shorten(" ".join(dict.fromkeys(hold.reason for hold in found)), limits.HOLD_CHARS),
        max(ends) if len(ends) == len(found) else None,
        any(hold.holds_children for hold in found),
    )


def _written(reason: str, until: datetime | None, holds_children: bool) -> list[Any]:
    return [reason, until and until.isoformat(), holds_children]


def _read(reason: str, until: str | None, holds_children: bool) -> OnHold:
    return OnHold(reason, datetime.fromisoformat(until) if until else None, holds_children)
