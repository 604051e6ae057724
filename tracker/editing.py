"""Saving an edit without touching what it did not change."""

from datetime import datetime
from typing import Any

from tracker.models import Assignment, Case, Issue, Project


def save_changes(
    row: Project | Issue | Case | Assignment, columns: dict[str, Any], now: datetime
) -> dict[str, Any]:
    """Write the columns that differ, and return their old values."""
    old = {name: getattr(row, name) for name, new in columns.items() if getattr(row, name) != new}
    if old:
        for name in old:
            setattr(row, name, columns[name])
        row.updated_at = now
        row.save(update_fields=[*old, "updated_at"])
    return old
