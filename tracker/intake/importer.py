"""What importing issues and importing cases share: find each record's row, and merge the two."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

from tracker.intake import merging
from tracker.intake.plans import Plan
from tracker.intake.writers import Writer
from tracker.locks import enter_intake
from tracker.models import Project
from tracker.readers.text import fold
from workspaces.actors import Actor

UNDATED = "differs from this row, which has no updated_at to show that it is the newer"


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
        if not self.dry_run:
            self.writer.write(plans)
        return plans

    def match(self, records: list[Any]) -> list[Plan]:
        """A plan for each record, with the row that an earlier import made of it, locked."""
        if not self.dry_run:
            enter_intake(self.project)
        origins = self.find_origins(records)
        own = self._own_rows(self._possible_exports(records, origins))
        ids = {origin.row_id for origin in origins.values() if origin.row_id} | set(own.values())
        rows = self.writer.fetch(ids, lock=not self.dry_run)
        plans = [Plan(record, origins.get(record.key)) for record in records]
        for plan in plans:
            if plan.origin:
                plan.row, plan.before = rows.get(plan.origin.row_id), plan.origin.said
            if row := rows.get(own.get(plan.record.key, 0)):
                plan.row = row
                self._compare_with_export(plan)
        return plans

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        return self.origins_by_key([record.key for record in records])

    def origins(self) -> Any:
        return self.writer.origin_model.objects.filter(project=self.project, source=self.source)

    def origins_by_key(self, keys: Collection[str]) -> dict[str, Any]:
        return {origin.key: origin for origin in self.origins().filter(key__in=keys)}

    def decide(self, plan: Plan) -> None:
        plan.said = dict(plan.before)
        if plan.origin and not plan.row:
            plan.action = "skipped"
            plan.warnings.append("Skipped, because it was deleted after an earlier import.")
            return
        plan.stale = self.is_stale(plan)
        wanted = {} if plan.stale else self.wanted(plan)
        plan.said |= merging.notes(wanted)
        if plan.row:
            merge = merging.merge(self.defaults | plan.before, wanted, self.fields_of(plan.row))
            plan.changes = merge.changes
            if merge.conflicts:
                names = ", ".join(merge.conflicts)
                plan.warnings.append(f"{plan.row.ref} keeps its {names}, changed in Dibs too.")
        else:
            plan.action, plan.changes = "created", wanted
        self.amend(plan)
        if plan.changes and plan.action == "unchanged":
            plan.action = "updated"

    def is_stale(self, plan: Plan) -> bool:
        """Whether the source has since been heard to say something newer."""
        return merging.is_older(plan.record.updated_at, plan.origin and plan.origin.said_at)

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

    def _possible_exports(self, records: list[Any], origins: dict[str, Any]) -> list[Any]:
        """With enough of its columns deleted, an export looks like anybody's sheet."""
        if self.format in ("csv", "json"):
            return [record for record in records if record.key not in origins]
        return records if self.format == "dibs" else []

    def _own_rows(self, records: list[Any]) -> dict[str, int]:
        """An export that comes back to its project. Another server may have the same refs."""
        prefix = f"{self.project.key}-"
        by_ref = {record.key: record for record in records if record.key.startswith(prefix)}
        rows = self.writer.model.objects.filter(workspace=self.actor.workspace, ref__in=by_ref)
        return {
            ref: pk
            for pk, ref, title, created_at in rows.values_list("pk", "ref", "title", "created_at")
            if by_ref[ref].created_at == created_at
            or _words(by_ref[ref].fields["title"]) == _words(title)
        }

    def _compare_with_export(self, plan: Plan) -> None:
        """What an export first said is known only while the row has not changed since."""
        exported, given = self.as_exported(plan.row), plan.record.fields
        # Saving the file again may have changed the line ends within its cells.
        given |= {n: exported[n] for n in given if merging.is_same_text(given[n], exported.get(n))}
        current = merging.notes(exported)
        exported_at = plan.record.updated_at
        if exported_at and not merging.is_older(exported_at, plan.row.updated_at):
            plan.before = plan.before | current
        elif not plan.origin or plan.origin.said_at != exported_at:
            plan.before = plan.before | merging.notes(given)
            if any(plan.before.get(name, value) != value for name, value in current.items()):
                why = "changed after this export" if exported_at else UNDATED
                plan.warnings.append(f"{plan.row.ref} {why}, so it was left.")


def _words(title: str) -> str:
    """Read as a plain sheet, an exported title has its spaces tidied and may keep an apostrophe."""
    return fold(title) or title
