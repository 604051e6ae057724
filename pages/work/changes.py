"""Logged changes in the words of the forms, for the timeline and the Logs."""

from dataclasses import dataclass
from datetime import datetime
from os.path import commonprefix
from typing import Any

from django.utils.text import Truncator

from pages.frame.wording import label_of
from pages.templatetags.text import due, who, words
from tracker.models import Case
from workspaces.models import IdleTime, LogEntry

CHOICES = {"kind", "priority", "status", "automation", "purpose"}
TEXTS = {"description", "steps", "repro_command", "repro_steps", "repro_links"}
SHOWN_OF_A_TEXT = 2_000


@dataclass(frozen=True)
class Change:
    label: str
    old: str
    new: str
    is_text: bool = False
    is_cut: bool = False


def changes_in(entry: LogEntry, *, whole: bool = False) -> list[Change]:
    """Of a long text only the part that differs, unless `whole`."""
    return [_change(**each, whole=whole) for each in listed_in(entry)]


def listed_in(entry: LogEntry) -> list[dict[str, Any]]:
    """An entry about one field has its values among its own details."""
    details = entry.details
    if "new" not in details or not entry.action.endswith("changed"):
        return list(details.get("changes", ()))
    field = details.get("setting") or entry.action.partition(".")[2].removesuffix("_changed")
    new = details["new"]
    return [{"field": field, "old": details.get("old", _opposite(new)), "new": new}]


def shown(field: str, value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if value in (None, "", []):
        return "Nobody" if field in ("assignee", "lead") else "None"
    if isinstance(value, list):
        return ", ".join(f'"{item}"' if "," in item else item for item in value)
    if field in ("due_at", "on_hold_until"):
        return due(datetime.fromisoformat(value))
    if field in ("assignee", "approved_by"):
        return who(value)
    if field == "reverify_cause":
        return Case.Reverify(value).label
    if field == "abandon_after_hours":
        return IdleTime(value).label
    return words(value) if field in CHOICES else str(value)


def _opposite(new: Any) -> bool | None:
    return not new if isinstance(new, bool) else None


def _change(field: str, old: Any, new: Any, whole: bool) -> Change:
    if field not in TEXTS:
        return Change(label_of(field), shown(field, old), shown(field, new))
    texts = ["\n".join(each) if isinstance(each, list) else each or "" for each in (old, new)]
    if whole or max(map(len, texts)) <= SHOWN_OF_A_TEXT:
        return Change(label_of(field), texts[0], texts[1], is_text=True)
    differs_at = len(commonprefix(texts))  # noqa: RUF071 (by character is meant)
    start = max(texts[0].rfind("\n", 0, differs_at) + 1, differs_at - 200)
    before, after = (
        "…" * (start > 0)
        + Truncator(text[start : start + 2 * SHOWN_OF_A_TEXT]).chars(SHOWN_OF_A_TEXT)
        for text in texts
    )
    return Change(label_of(field), before, after, is_text=True, is_cut=True)
