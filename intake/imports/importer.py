"""What importing issues and importing cases share: find each record's row, and merge the two."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

from django.utils import timezone

from holds.permissions import held_by_others
from intake.imports import own_exports, three_way_merge
from intake.imports.plans import Plan
from intake.imports.writers import Writer
from tracker.locks import enter_intake
from tracker.models import Project
from workspaces.actors import Actor


@dataclass
class Importer:
    actor: Actor
    project: Project
    format: str
    name: str = ""
    """Keeps apart two files of one format whose ids overlap."""
    dry_run: bool = False

    writer_class: ClassVar[type[Writer]]
    defaults: ClassVar[dict[str, Any]]
    """Each field that is merged, with the value that it has when no file has given one."""

    def __post_init__(self) -> None:
        self.source = f"{self.format} {self.name}".strip()
        self.writer = self.writer_class(self.actor, self.project, self.source)

    def store(self, records: list[Any]) -> list[Plan]:
        """Import one batch. Unless this is a dry run, call it inside a transaction."""
        plans = self.match(records)
        for plan in plans:
            self.decide(plan)
        self.leave_held_work([plan for plan in plans if plan.row and self.may_end_a_hold(plan)])
        if not self.dry_run:
            self.writer.write(plans)
        return plans

    def match(self, records: list[Any]) -> list[Plan]:
        """A plan for each record, with the row that an earlier import made of it, locked."""
        if not self.dry_run:
            enter_intake(self.project)
        origins = self.find_origins(records)
        own = self._own_rows(records, origins)
        ids = {origin.row_id for origin in origins.values() if origin.row_id} | set(own.values())
        rows = self.writer.fetch(ids, lock=not self.dry_run)
        plans = [Plan(record, origins.get(record.key)) for record in records]
        for plan in plans:
            if plan.origin:
                plan.row, plan.before = rows.get(plan.origin.row_id), plan.origin.remembered
            if row := rows.get(own.get(plan.record.key, 0)):
                plan.row = row
                own_exports.compare(plan, self.as_exported(row))
        return plans

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        return self.origins_by_key([record.key for record in records])

    def origins(self) -> Any:
        return self.writer.origin_model.objects.filter(project=self.project, source=self.source)

    def origins_by_key(self, keys: Collection[str]) -> dict[str, Any]:
        return {origin.key: origin for origin in self.origins().filter(key__in=keys)}

    def decide(self, plan: Plan) -> None:
        plan.to_remember = dict(plan.before)
        if plan.origin and not plan.row:
            plan.action = "skipped"
            plan.warnings.append("Skipped, because it was deleted after an earlier import.")
            return
        plan.stale = self.is_stale(plan)
        wanted = {} if plan.stale else self.wanted(plan)
        plan.to_remember |= three_way_merge.notes(wanted)
        if plan.row:
            merge = three_way_merge.merge(
                self.defaults | plan.before, wanted, self.fields_of(plan.row)
            )
            plan.changes = merge.changes
            if merge.conflicts:
                names = ", ".join(merge.conflicts)
                plan.warnings.append(f"{plan.row.ref} keeps its {names}, changed in Dibs too.")
        else:
            plan.action, plan.changes = "created", wanted
        self.amend(plan)
        if plan.changes and plan.action == "unchanged":
            plan.action = "updated"

    def may_end_a_hold(self, plan: Plan) -> bool:
        return bool(plan.changes.keys() & {"status", "automation", "spec"})

    def leave_held_work(self, plans: list[Plan]) -> None:
        """Nothing of such a record is remembered, so that the next import brings its changes."""
        ids = [plan.row.pk for plan in plans]
        held = held_by_others(self.actor, self.project, self.writer.model, ids, timezone.now())
        for plan in plans:
            if agent := held.get(plan.row.pk):
                plan.action, plan.changes, plan.to_remember = "skipped", {}, dict(plan.before)
                plan.warnings.append(
                    f"{plan.row.ref} was left as it is, because {agent} holds it. Import this "
                    f"again once it is free, or as someone who manages {self.project.key}."
                )

    def is_stale(self, plan: Plan) -> bool:
        """Whether the source has since been heard to say something newer."""
        return three_way_merge.is_older(
            plan.record.updated_at, plan.origin and plan.origin.source_updated_at
        )

    def wanted(self, plan: Plan) -> dict[str, Any]:
        return {name: new for name, new in plan.record.fields.items() if name in self.defaults}

    def amend(self, plan: Plan) -> None:
        """Change a plan before it is carried out."""

    def fields_of(self, row: Any) -> dict[str, Any]:
        """A row's values in the form that a record has them."""
        fields = {name: getattr(row, name) for name in self.defaults}
        return fields | {"feature": row.feature.name if row.feature_id else ""}

    def as_exported(self, row: Any) -> dict[str, Any]:
        return self.fields_of(row)

    def _own_rows(self, records: list[Any], origins: dict[str, Any]) -> dict[str, int]:
        rows = self.writer.model.objects.all()
        if self.format in ("csv", "json"):
            new = [record for record in records if record.key not in origins]
            return own_exports.rows_of_sheet(self.project, rows, new, self.origins())
        is_export = self.format == "dibs"
        return own_exports.rows_of_export(self.project, rows, records) if is_export else {}
