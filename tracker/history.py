"""Edits in the Logs: one entry for each edited issue, case or project, written in bulk.

Its `changes` name each field as the API does, with the old and the new value as a person would
give them. A change that has an action of its own, such as a status, is logged by its caller.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Model, QuerySet

from operations.bulk import chunks
from operations.fields import stamp
from tracker.editing import Columns
from tracker.models import Assignment, Block, Case, Feature, Issue, Project
from tracker.models.common import ASSIGNEE_COLUMNS, assignee_name
from workspaces import log
from workspaces.actors import Actor

Changes = dict[str, tuple[Any, Any]]
"""By field, the old and the new value."""
Relinked = dict[int, Changes]
"""By issue id, its changed links. Each value is a list of ids."""

LINK_COLUMNS = {"parent_id": "parent", "duplicate_of_id": "duplicate_of"}
BOOKKEEPING = {
    "updated_at",
    "approved_at",
    "merged_at",
    "merge_default_branch",
    "setbacks",
    "place_in_chain",
    "holds_children",
    "identity",
}
"""Columns that follow from others, or that no person sees."""
LEFT_OUT = {*BOOKKEEPING, *LINK_COLUMNS, *ASSIGNEE_COLUMNS}


def record(actor: Actor, model: type[Model], by_ref: Mapping[str, Changes], now: datetime) -> None:
    details = {ref: {"changes": listed(changes)} for ref, changes in by_ref.items() if changes}
    log.record_each(actor, f"{model._meta.model_name}.edited", details, now)


def changes_of(
    row: Issue | Case | Project | Assignment, old: Columns, but: Collection[str] = ()
) -> Changes:
    """`old` is as `save_edits` returns it. Links are left to `record_issues`."""
    named = (name for name in old if name not in LEFT_OUT and name not in but)
    changes = {name: (old[name], getattr(row, name)) for name in named}
    if not old.keys().isdisjoint(ASSIGNEE_COLUMNS):
        after = {name: getattr(row, name) for name in ASSIGNEE_COLUMNS}
        before = [old.get(name, value) for name, value in after.items()]
        changes["assignee"] = (assignee_name(*before), assignee_name(*after.values()))
    return changes


def record_issues(
    actor: Actor, changed: Mapping[Issue, Columns], relinked: Relinked, now: datetime
) -> None:
    links = defaultdict(dict, {pk: dict(changes) for pk, changes in relinked.items()})
    for issue, old in changed.items():
        for column in old.keys() & LINK_COLUMNS:
            before, after = ([pk] if pk else [] for pk in (old[column], getattr(issue, column)))
            links[issue.pk][LINK_COLUMNS[column]] = (before, after)
    by_ref = {row.ref: changes_of(row, old, ("status", "on_hold")) for row, old in changed.items()}
    for ref, changes in _by_refs(links):
        by_ref[ref] = by_ref.get(ref, {}) | changes
    record(actor, Issue, by_ref, now)


def record_lost_links(actor: Actor, doomed: QuerySet[Issue], now: datetime) -> None:
    """Before these issues are deleted: what the others that are linked to them will lose."""
    others = Issue.objects.exclude(pk__in=doomed)
    lost: Relinked = defaultdict(dict)
    for name in LINK_COLUMNS.values():
        for pk, other in others.filter(**{f"{name}__in": doomed}).values_list("pk", name):
            lost[pk][name] = ([other], [])
    to_doomed = Block.objects.filter(blocker__in=doomed).exclude(issue__in=doomed)
    going = set(to_doomed.values_list("blocker", flat=True))
    blocks = Block.objects.filter(issue__in=to_doomed.values("issue"))
    for pk, blocker in blocks.values_list("issue", "blocker"):
        before, after = lost[pk].setdefault("blocked_by", ([], []))
        before.append(blocker)
        after += [] if blocker in going else [blocker]
    record_issues(actor, {}, lost, now)


def record_lost_feature(actor: Actor, feature: Feature, now: datetime) -> None:
    """Before it is deleted."""
    for rows in (feature.issues, feature.cases):
        refs = rows.values_list("ref", flat=True)
        record(actor, rows.model, {ref: {"feature": (feature, None)} for ref in refs}, now)


def set_column(actor: Actor, rows: QuerySet[Any], name: str, new: str, now: datetime) -> None:
    """`rows.update` of one text column, logged. For what follows from a write to other work."""
    differing = rows.exclude(**{name: new})
    if old := dict(differing.values_list("ref", name)):
        differing.update(**{name: new})
        record(actor, rows.model, {ref: {name: (was, new)} for ref, was in old.items()}, now)


def _by_refs(links: Relinked) -> Iterator[tuple[str, Changes]]:
    ids = {pk for changes in links.values() for ends in changes.values() for e in ends for pk in e}
    refs: dict[int, str] = {}
    for chunk in chunks(ids.union(links)):
        refs |= Issue.objects.filter(pk__in=chunk).values_list("pk", "ref")

    def named(field: str, ids: list[int]) -> list[str] | str | None:
        found = [refs[pk] for pk in ids]
        return found if field == "blocked_by" else next(iter(found), None)

    for pk, changes in links.items():
        yield refs[pk], {f: (named(f, old), named(f, new)) for f, (old, new) in changes.items()}


def listed(changes: Changes) -> list[dict[str, Any]]:
    return [
        {"field": name, "old": _as_json(old), "new": _as_json(new)}
        for name, (old, new) in changes.items()
    ]


def _as_json(value: Any) -> Any:
    if isinstance(value, datetime):
        return stamp(value)
    if isinstance(value, Model):
        return str(value)
    return None if value == "" else value
