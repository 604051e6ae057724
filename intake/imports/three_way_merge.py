"""What a second import changes. Pure.

Each field has three values: what the source said last time, what it says now, and what Dibs has.
A field follows its source only if the source changed it and nobody changed it in Dibs.
"""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from intake.readers import cells
from intake.readers.text import paragraphs

UNFINISHED = ("open", "in_review")
LONG_TEXT = 200


class Merge(NamedTuple):
    changes: dict[str, Any]
    conflicts: list[str]
    """Fields that changed on both sides, and keep the value that they have in Dibs."""


def note(value: Any) -> Any:
    """A value as it is remembered: as JSON, with long text reduced to a digest."""
    if isinstance(value, str):
        return value if len(value) <= LONG_TEXT else hashlib.sha256(value.encode()).hexdigest()
    return value.isoformat() if isinstance(value, datetime) else value


def notes(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: note(value) for name, value in fields.items()}


def merge(before: Mapping[str, Any], source: Mapping[str, Any], dibs: Mapping[str, Any]) -> Merge:
    """`before` holds notes, and has every field of `source`."""
    changes, conflicts = {}, []
    for name, new in source.items():
        old, current = before[name], dibs[name]
        if note(new) == old or new == current:
            continue
        if note(current) == old:
            changes[name] = new
        elif isinstance(new, list):
            if (merged := merge_lists(old, new, current)) != current:
                changes[name] = merged
        elif name == "status" and old in UNFINISHED and current in UNFINISHED:
            # An agent's work is in review here, and the source has now accepted or dropped it.
            if new not in UNFINISHED:
                changes[name] = new
        else:
            conflicts.append(name)
    return Merge(changes, conflicts)


def merge_lists(old: list[Any], new: list[Any], current: list[Any]) -> list[Any]:
    """`current`, with what the source added and without what it removed."""
    kept = [item for item in current if item in new or item not in old]
    return kept + [item for item in new if item not in old and item not in current]


def is_same_text(cell: Any, stored: Any) -> bool:
    """White space aside, and the apostrophe that keeps a cell from being a formula."""
    if not (isinstance(cell, str) and isinstance(stored, str)):
        return False
    words = paragraphs(stored).split()
    return words in (paragraphs(cell).split(), paragraphs(cells.restore(cell)).split())


def is_older(said_at: datetime | None, last_said_at: datetime | None) -> bool:
    if said_at is None or last_said_at is None:
        return False
    # A spreadsheet that saved the file may have dropped fractions, or seconds.
    if not said_at.microsecond:
        last_said_at = last_said_at.replace(microsecond=0)
        if not said_at.second and last_said_at.second:
            return said_at < last_said_at.replace(second=0)
    return said_at < last_said_at
