"""What the passes that link a file's issues share."""

from collections.abc import Collection
from typing import NamedTuple

from django.utils import timezone

from intake.imports.issues import IssueImporter
from intake.imports.plans import Plan
from intake.readers.records import IssueRecord
from tracker import issues
from tracker.links import Links
from tracker.locks import lock_issues
from tracker.lookups import each_to_columns, visible_projects
from tracker.models import Issue


class Batch(NamedTuple):
    plans: list[Plan]
    ids: dict[str, int]
    """By key, of its own issues and of those that they name."""
    links: Links


class LinkBatches:
    """A dry run tries the same links, in memory. Issues that it would create get ids below 0."""

    def __init__(self, importer: IssueImporter) -> None:
        self.importer, self._dry_run = importer, importer.options.dry_run
        self.created: set[str] = set()
        self._imagined: dict[str, int] = {}
        self._trial = Links(())

    def note(self, plan: Plan) -> None:
        if plan.action == "created":
            self.created.add(plan.record.key)
            if self._dry_run:
                self._imagined[plan.record.key] = -len(self.created)

    def open(self, records: list[IssueRecord], names: Collection[str]) -> Batch:
        """Locks them, and what they name or named in these fields."""
        plans = [p for p in self.importer.match(records) if p.row or p.record.key in self._imagined]
        given = (f.get(name) for p in plans for f in (p.record.fields, p.before) for name in names)
        keys = {
            key for link in given if link for key in ([link] if isinstance(link, str) else link)
        }
        own = {plan.record.key: plan.row.pk for plan in plans if plan.row}
        ids = self._find(keys - own.keys()) | own
        for plan in plans:
            plan.to_remember = dict(plan.before)
        if self._dry_run:
            keys |= {record.key for record in records}
            ids |= {key: self._imagined[key] for key in keys if key in self._imagined}
            self._trial.peers.add(ids.values())
            return Batch(plans, ids, self._trial)
        alive = {row.pk for row in lock_issues(set(ids.values()), linking=True)}
        return Batch(plans, {key: pk for key, pk in ids.items() if pk in alive}, Links(alive))

    def save(self, plans: list[Plan]) -> None:
        if self._dry_run:
            return
        actor, project = self.importer.actor, self.importer.project
        edits, blocked_by, new = {}, {}, set()
        all_columns = each_to_columns(actor, project, [plan.changes for plan in plans])
        for plan, columns in zip(plans, all_columns, strict=True):
            if "blocked_by" in columns:
                blocked_by[plan.row] = columns.pop("blocked_by")
            for name in columns.keys() & {"parent", "duplicate_of"}:
                columns[f"{name}_id"] = columns.pop(name)
            if "duplicate_of_id" in columns:  # Or else taking the link away would reopen it.
                columns["status"] = plan.row.status
            if plan.record.key in self.created:  # It keeps the source's time.
                columns["updated_at"] = plan.row.updated_at
                new.add(plan.row.pk)
            edits[plan.row] = columns
        issues.update_many(actor, edits, timezone.now(), blocked_by, new=new)
        self.importer.remember(plans)

    def _find(self, keys: set[str]) -> dict[str, int]:
        importer = self.importer
        ids = {key: o.row_id for key, o in importer.origins_by_key(keys).items() if o.row_id}
        if importer.is_sheet or importer.format == "dibs":
            rows = Issue.objects.filter(
                workspace=importer.actor.workspace,
                project__in=visible_projects(importer.actor),
                ref__in=keys - ids.keys(),
            )
            ids |= dict(rows.values_list("ref", "pk"))
        return ids
