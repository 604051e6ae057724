"""What a second import changes. Pure.

Each field has three values: what the source gave last time, what it gives now, and what Dibs has.
A field follows its source only if the source changed it and nobody changed it in Dibs.
"""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from tracker.models import Issue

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
