"""Storing new rows under their refs, and edits without touching what they did not change."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Model

from operations.bulk import insert_rows, unsaved, update_rows
from tracker.lookups import Work
from tracker.models import Assignment, Case, Issue, Project
from tracker.numbering import take_refs

Columns = dict[str, Any]
Row = TypeVar("Row", Project, Issue, Case, Assignment)


def insert_numbered(
    model: type[Work], counter: str, project: Project, new: Sequence[Columns], now: datetime
) -> list[Work]:
    common: Columns = {"workspace_id": project.workspace_id, "project_id": project.pk}
    common |= {"created_at": now, "updated_at": now}
    refs = take_refs(project, counter, len(new)) if new else []
    rows = [unsaved(model, common | c | {"ref": ref}) for c, ref in zip(new, refs, strict=True)]
    insert_rows(rows)
    return rows


def set_changed(row: Model, columns: Columns) -> Columns:
    """Set the columns that differ, and return their old values."""
    old = {name: getattr(row, name) for name, new in columns.items() if getattr(row, name) != new}
    for name in old:
        setattr(row, name, columns[name])
    return old


def save_edits(edits: Mapping[Row, Columns], now: datetime) -> dict[Row, Columns]:
    """Returns each row that changed, with its old values."""
    changed = {}
    for row, columns in edits.items():
        if old := set_changed(row, columns):
            changed[row], row.updated_at = old, columns.get("updated_at", now)
    update_rows(list(changed), sorted({"updated_at"}.union(*changed.values())))
    return changed


def save_changes(row: Row, columns: Columns, now: datetime) -> Columns:
    return save_edits({row: columns}, now).get(row, {})
