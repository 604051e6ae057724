"""What importing issues and importing cases share: find each record's row, and merge the two."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from django.db.models import QuerySet, prefetch_related_objects
from django.utils import timezone

from intake.imports import own_exports
from intake.imports.comments import store_comments
from intake.imports.features import describe_features
from intake.imports.identity import fuller_key
from intake.imports.options import Options
from intake.imports.origins import Matches, has_title_of, marks_of, relinked
from intake.imports.plans import Plan
from intake.imports.what_may_change import (
    as_remembered,
    is_older,
    leave_to_review,
    merge,
    skip_held_work,
)
from operations.bulk import insert_rows, unsaved, update_rows
from operations.refusal import Refusal
from tracker import features
from tracker.editing import Columns, set_changed
from tracker.locks import enter_intake
from tracker.lookups import assignee_fields, each_to_columns
from tracker.models import Issue, Project
from workspaces.actors import Actor


@dataclass
class Importer(ABC):
    actor: Actor
    project: Project
    format: str
    options: Options = field(default_factory=Options)

    model: ClassVar[Any]
    origin_model: ClassVar[Any]
    defaults: ClassVar[dict[str, Any]]
    """Each field that is merged, with the value that it has when no file has given one."""

    def __post_init__(self) -> None:
        if self.format == "xlsx":  # A sheet is the same list whichever way it is saved.
            self.format = "csv"
        self.source = f"{self.format} {self.options.source}".strip()
        self.is_sheet = self.format in ("csv", "json")
        self.matches = Matches()

    @abstractmethod
    def lock(self, ids: Collection[int]) -> list[Any]: ...

    @abstractmethod
    def amend(self, plan: Plan) -> None:
        """Change a plan before it is carried out."""

    @abstractmethod
    def write(self, new: list[Columns], edits: dict[Any, Columns], now: datetime) -> list[Any]:
        """Hand a batch to the tracker, and return the new rows."""

    def store(self, records: list[Any]) -> list[Plan]:
        """Import one batch. Unless this is a dry run, call it inside a transaction."""
        plans = self.match(records)
        for plan in plans:
            self.decide(plan)
        skip_held_work(self.actor, self.project, self.model, plans)
        if self.model is Issue:
            leave_to_review(self.actor, self.project, plans)
        dry_run, taken = self.options.dry_run, [p for p in plans if p.action != "skipped"]
        describe_features(self.project, [p for p in taken if self._brings_features(p)], dry_run)
        if not dry_run:
            self._carry_out([plan for plan in taken if plan.changes])
            self.remember([plan for plan in plans if plan.row or plan.to_remember])
        store_comments(plans, self.model._meta.model_name, dry_run)
        return plans

    def _brings_features(self, plan: Plan) -> bool:
        """In their own project, nothing shows whether they have changed since the export."""
        is_own = plan.record.key in self.matches.own
        return bool(plan.record.features) and not (plan.stale or is_own)

    def is_assignable(self, name: str) -> bool:
        if name not in self._assignable:
            try:
                self._assignable[name] = bool(assignee_fields(self.actor, name))
            except Refusal:
                self._assignable[name] = False
        return self._assignable[name]

    def match(self, records: list[Any]) -> list[Plan]:
        """A plan for each record, with the row that an earlier import made of it, locked."""
        if not self.options.dry_run:
            enter_intake(self.project)
        origins = self.find_origins(records)
        own = {r.key: self.matches.own[r.key] for r in records if r.key in self.matches.own}
        ids = {origin.row_id for origin in origins.values() if origin.row_id} | set(own.values())
        rows = {row.pk: row for row in self.fetch(ids)}
        plans = [Plan(record, origins.get(record.key)) for record in records]
        for plan in plans:
            if plan.origin:
                plan.row, plan.before = rows.get(plan.origin.row_id), plan.origin.remembered
            if row := rows.get(own.get(plan.record.key, 0)):
                plan.row = row
                own_exports.compare(plan, self.as_exported(row))
        return plans

    def fetch(self, ids: Collection[int]) -> list[Any]:
        self._assignable: dict[str, bool] = {}  # For this batch only.
        unlocked = self.model.objects.filter(pk__in=ids)
        rows = list(unlocked) if self.options.dry_run else self.lock(ids)
        prefetch_related_objects([row for row in rows if row.feature_id], "feature")
        return rows

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        return self.origins_by_key([record.key for record in records])

    def origins(self) -> QuerySet[Any]:
        return self.origin_model.objects.filter(project=self.project, source=self.source)

    def origins_by_key(self, keys: Collection[str]) -> dict[str, Any]:
        """By the keys that the file uses. Only in a dry run are origins still to be moved."""
        matches = self.matches
        known = {matches.origins[key]: key for key in keys if key in matches.origins}
        by_key = self.origins().filter(key__in=[key for key in keys if key not in matches.origins])
        found = {origin.key: origin for origin in by_key if origin.pk not in matches.places}
        found |= {known[o.pk]: o for o in self.origin_model.objects.filter(pk__in=known)}
        if matches.renamed:
            for origin in found.values():
                origin.remembered = relinked(origin.remembered, matches.renamed)
        return found

    def decide(self, plan: Plan) -> None:
        plan.to_remember = dict(plan.before)
        if reason := self._reason_to_skip(plan):
            plan.action = "skipped"
            plan.warnings.append(f"Skipped, because {reason}.")
            return
        plan.stale = self.is_stale(plan)
        wanted = {} if plan.stale else self.wanted(plan)
        plan.to_remember |= as_remembered(wanted) | marks_of(plan.record)
        if plan.row:
            current = self.fields_of(plan.row)
            # The feature that a file names may be spelt in another case here.
            for spelling in (plan.before.get("feature", ""), wanted.get("feature", "")):
                if features.is_same(spelling, current["feature"]):
                    current["feature"] = spelling
            plan.changes, conflicts = merge(self.defaults | plan.before, wanted, current)
            if names := ", ".join(conflicts):
                plan.warnings.append(f"{plan.row.ref} keeps its {names}, changed in Dibs too.")
        else:
            plan.action, plan.changes = "created", wanted
        self.amend(plan)
        if plan.changes and plan.action == "unchanged":
            plan.action = "updated"

    def _reason_to_skip(self, plan: Plan) -> str:
        if not plan.origin:
            return ""
        if not plan.row:
            moved_to = plan.before.get("moved_to")
            return (
                f"it moved to {moved_to}" if moved_to else "it was deleted after an earlier import"
            )
        key = plan.record.key
        was_compared = key in self.matches.origins or key in self.matches.own
        if self.is_sheet and not (was_compared or has_title_of(plan.record, plan.before)):
            return "another import has just stored something else under its id"
        return ""

    def is_stale(self, plan: Plan) -> bool:
        """Whether the source has since been heard to say something newer."""
        return is_older(plan.record.updated_at, plan.origin and plan.origin.source_updated_at)

    def wanted(self, plan: Plan) -> dict[str, Any]:
        return {name: new for name, new in plan.record.fields.items() if name in self.defaults}

    def fields_of(self, row: Any) -> dict[str, Any]:
        """A row's values in the form that a record has them."""
        fields = {name: getattr(row, name) for name in self.defaults}
        return fields | {"feature": row.feature.name if row.feature_id else ""}

    def as_exported(self, row: Any) -> dict[str, Any]:
        return self.fields_of(row)

    def remember(self, plans: list[Plan]) -> None:
        new: list[Any] = []
        changed: list[Any] = []
        for plan in plans:
            key, updated_at = plan.record.key, plan.record.updated_at
            if origin := plan.origin:
                key = fuller_key(key, origin.key)
                updated_at = max(filter(None, (origin.source_updated_at, updated_at)), default=None)
            state = {"key": key, "row_id": plan.row and plan.row.pk}
            state |= {"remembered": plan.to_remember, "source_updated_at": updated_at}
            if not origin:
                where = {"project_id": self.project.pk, "source": self.source}
                new.append(unsaved(self.origin_model, where | state))
            elif set_changed(origin, state):
                changed.append(origin)
        insert_rows(new)
        update_rows(changed, ["key", "row_id", "remembered", "source_updated_at"])

    def _carry_out(self, plans: list[Plan]) -> None:
        now, new, edits = timezone.now(), [], {}
        all_columns = each_to_columns(self.actor, self.project, [plan.changes for plan in plans])
        for plan, columns in zip(plans, all_columns, strict=True):
            if plan.row:
                edits[plan.row] = columns
            else:
                columns["created_at"] = plan.record.created_at or plan.record.updated_at or now
                columns["updated_at"] = plan.record.updated_at or columns["created_at"]
                new.append(columns)
        rows = iter(self.write(new, edits, now))
        for plan in plans:
            plan.row = plan.row or next(rows)
