"""An export that comes back to the project that it was made from."""

from datetime import time
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from intake.imports.plans import Plan
from intake.imports.three_way_merge import as_remembered, is_older
from intake.readers import cells
from intake.readers.text import paragraphs
from tracker.models import Project

UNDATED = "differs from this row, which has no updated_at to show that it is the newer"


def rows_of_export(project: Project, rows: QuerySet[Any], records: list[Any]) -> dict[str, int]:
    """The id of each record's row, by ref. Another server may have the same refs."""
    return {
        row.ref: row.pk
        for record, row in _by_ref(project, rows, records)
        if _has_its_time(record, row) or _is_same_text(record.fields["title"], row.title)
    }


def rows_of_sheet(
    project: Project, rows: QuerySet[Any], records: list[Any], origins: QuerySet[Any]
) -> dict[str, int]:
    """With enough of its columns deleted, an export looks like anybody's sheet.

    But a sheet's own ids may look like refs too, and its rows may share a date that has no time.
    """
    has_another_id = Exists(origins.filter(row=OuterRef("pk"), key__startswith=f"{project.key}-"))
    return {
        row.ref: row.pk
        for record, row in _by_ref(project, rows.filter(~has_another_id), records)
        if (_has_its_time(record, row) and _time_of(record).time() != time())
        or _is_same_text(record.fields["title"], row.title)
    }


def compare(plan: Plan, exported: dict[str, Any]) -> None:
    """What an export first held is known only while the row has not changed since."""
    given, exported_at = plan.record.fields, plan.record.updated_at
    # Saving the file again may have changed its line ends, and a sheet's cells are tidied.
    differing = [name for name in given if given[name] != exported.get(name)]
    given |= {n: exported[n] for n in differing if _is_same_text(given[n], exported.get(n))}
    current = as_remembered(exported)
    if exported_at and not is_older(exported_at, plan.row.updated_at):
        plan.before = plan.before | current
    elif not plan.origin or plan.origin.source_updated_at != exported_at:
        plan.before = plan.before | as_remembered(given)
        if any(plan.before.get(name, value) != value for name, value in current.items()):
            why = "changed after this export" if exported_at else UNDATED
            plan.warnings.append(f"{plan.row.ref} {why}, so it was left.")


def _is_same_text(cell: Any, stored: Any) -> bool:
    """White space aside, and the apostrophe that keeps a cell from being a formula."""
    if not (isinstance(cell, str) and isinstance(stored, str)):
        return False
    words = paragraphs(stored).split()
    return words in (paragraphs(cell).split(), paragraphs(cells.restore(cell)).split())


def _by_ref(project: Project, rows: QuerySet[Any], records: list[Any]) -> list[tuple[Any, Any]]:
    by_ref = {record.key: record for record in records if record.key.startswith(f"{project.key}-")}
    rows = rows.filter(workspace=project.workspace_id, ref__in=by_ref)
    return [(by_ref[row.ref], row) for row in rows.only("ref", "title", "created_at", "updated_at")]


def _time_of(record: Any) -> Any:
    return record.created_at or record.updated_at


def _has_its_time(record: Any, row: Any) -> bool:
    return bool(_time_of(record) == (row.created_at if record.created_at else row.updated_at))
