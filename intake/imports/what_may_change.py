"""What an import may change.

Each field has three values: what the source gave last time, what it gives now, and what Dibs has.
A field follows its source only if the source changed it and nobody changed it in Dibs.

An import neither ends another's hold nor goes round a review. Through the API that change is
refused. Here one record must not cost the rest of its batch.
"""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from holds.who_may_end import held_by_others
from intake.imports.plans import Plan
from tracker import review_guard
from tracker.models import Case, Issue, Project
from tracker.models.common import ANY_AGENT
from workspaces.actors import Actor

LONG_TEXT = 200


class Merge(NamedTuple):
    changes: dict[str, Any]
    conflicts: list[str]
    """Fields that changed on both sides, and keep the value that they have in Dibs."""


def remembered_form(value: Any) -> Any:
    """As JSON, with long text reduced to a digest."""
    if isinstance(value, str):
        return value if len(value) <= LONG_TEXT else hashlib.sha256(value.encode()).hexdigest()
    return value.isoformat() if isinstance(value, datetime) else value


def as_remembered(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: remembered_form(value) for name, value in fields.items()}


def merge(before: Mapping[str, Any], source: Mapping[str, Any], dibs: Mapping[str, Any]) -> Merge:
    """`before` is as remembered, and has every field of `source`."""
    changes, conflicts = {}, []
    for name, new in source.items():
        old, current = before[name], dibs[name]
        if remembered_form(new) == old or new == current:
            continue
        if remembered_form(current) == old:
            changes[name] = new
        elif isinstance(new, list):
            if (merged := merge_lists(old, new, current)) != current:
                changes[name] = merged
        elif name == "status" and old in Issue.UNFINISHED and current in Issue.UNFINISHED:
            # An agent's work is in review here, and the source has now accepted or dropped it.
            if new not in Issue.UNFINISHED:
                changes[name] = new
        else:
            conflicts.append(name)
    return Merge(changes, conflicts)


def merge_lists(old: list[Any], new: list[Any], current: list[Any]) -> list[Any]:
    """`current`, with what the source added and without what it removed."""
    kept = [item for item in current if item in new or item not in old]
    return kept + [item for item in new if item not in old and item not in current]


def is_older(updated_at: datetime | None, last_heard: datetime | None) -> bool:
    if updated_at is None or last_heard is None:
        return False
    # A spreadsheet that saved the file may have dropped fractions, or seconds.
    if not updated_at.microsecond:
        last_heard = last_heard.replace(microsecond=0)
        if not updated_at.second and last_heard.second:
            return updated_at < last_heard.replace(second=0)
    return updated_at < last_heard


def skip_held_work(
    actor: Actor, project: Project, model: type[Issue | Case], plans: list[Plan]
) -> None:
    """Nothing of a skipped record is remembered, so that the next import brings its changes."""
    risky = [plan for plan in plans if plan.row and _could_end_a_hold(plan)]
    held = held_by_others(actor, project, model, [plan.row.pk for plan in risky], timezone.now())
    for plan in risky:
        if agent := held.get(plan.row.pk):
            plan.action, plan.changes, plan.to_remember = "skipped", {}, dict(plan.before)
            plan.warnings.append(
                f"{plan.row.ref} was left as it is, because {agent} holds it. Import this "
                f"again once it is free, or as someone who manages {project.key}."
            )


def _could_end_a_hold(plan: Plan) -> bool:
    assignee = plan.changes.get("assignee", plan.to_remember.get("assignee_once_linked", ANY_AGENT))
    return assignee != ANY_AGENT or bool(plan.changes.keys() & {"status", "automation", "spec"})


def leave_to_review(actor: Actor, project: Project, plans: list[Plan]) -> None:
    """Say beforehand what `review_guard` would make of these. A manager's import closes them."""
    for plan in plans if review_guard.binds(actor, project) else ():
        status = plan.changes.get("status", Issue.Status.OPEN)
        if not plan.row or plan.row.is_closed or status in Issue.UNFINISHED:
            continue
        del plan.changes["status"]
        if status == Issue.Status.DONE and plan.row.status == Issue.Status.OPEN:
            plan.changes["status"] = Issue.Status.IN_REVIEW
        plan.action = plan.action if plan.changes else "unchanged"
        plan.to_remember["status"] = plan.before.get("status", Issue.Status.OPEN)
        plan.warnings.append(
            f"{plan.row.ref} is not marked {status}, because {project.key} has its work reviewed. "
            "That needs someone who manages the project."
        )
