"""An issue's comments, from a JSON list, from Jira's cells, or from a sheet's one cell."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from . import limits
from .columns import Row
from .json_values import dig, list_in, list_of, text_of
from .records import CommentRecord
from .values import Values

UNKNOWN_AUTHOR = "unknown"
ONLY_COUNTED = "This file counts comments but does not hold them, so they are left out."
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
"""Of the ties to a repository that GitHub names, those that can go with write access."""
WRITTEN_BY_DIBS = "<!-- dibs:"
"""Starts the comment that Dibs keeps on an issue on GitHub."""
_JIRA_CELL = re.compile(r"(\d[^;\n]{4,40}\d:\d\d[^;\n]{0,12});([^;\n]{0,200});(.*)", re.S)
_ACCOUNTS = ("assignee", "reporter", "watchers")


def from_json(given: object, values: Values) -> list[CommentRecord]:
    """As Beads, GitHub and Dibs write them."""
    if not given:
        return []
    if isinstance(given, int):
        values.warnings.add_once(None, ONLY_COUNTED)
        return []
    items = (item if isinstance(item, dict) else {"text": item} for item in list_of(given))
    return _thread((_comment(item, values) for item in items if not _is_hidden(item)), values)


def _is_hidden(item: dict[str, Any]) -> bool:
    return bool(item.get("isMinimized")) or text_of(item.get("body")).startswith(WRITTEN_BY_DIBS)


def from_row(row: Row, values: Values, format: str) -> list[CommentRecord]:
    cells = [cell for cell in row.get("comments", ()) if cell]
    if not cells:
        return []
    if cells[0].startswith("[") and (listed := list_in(cells[0], dict | str)) is not None:
        return from_json(listed, values)
    if cells[0].isdecimal() and len(cells[0]) < 6:
        return from_json(int(cells[0]), values)
    if format != "jira":
        return from_json(cells, values)
    names = {
        account: name
        for role in _ACCOUNTS
        for account, name in zip(row.get(f"{role}_id", ()), row.get(role, ()), strict=False)
    }
    return from_json([_jira_comment(cell, names) for cell in cells], values)


def _jira_comment(cell: str, names: dict[str, str]) -> dict[str, str]:
    if parts := _JIRA_CELL.fullmatch(cell):
        time, account, text = parts.groups()
        return {"created_at": time, "author": names.get(account) or account, "text": text.strip()}
    return {"text": cell}


def _comment(item: dict[str, Any], values: Values) -> CommentRecord:
    who = item.get("author") or item.get("user")
    text = text_of(item.get("text") or item.get("body"))
    tie = item.get("authorAssociation") or item.get("author_association")
    return CommentRecord(
        values.key(text_of(item.get("id"))),
        values.name("author", text_of(dig(who, "login") or dig(who, "name") or who)),
        values.prose("comment", text, limits.COMMENT_CHARS),
        values.date(text_of(item.get("created_at") or item.get("createdAt"))),
        question=item.get("question") is True,
        awaits_answer=item.get("awaits_answer") is True,
        outsider=item.get("outsider") is True or bool(tie and tie not in INSIDERS),
    )


def _thread(comments: Iterable[CommentRecord], values: Values) -> list[CommentRecord]:
    thread = [comment for comment in comments if comment.text.strip()]
    seen: Counter[str] = Counter()
    for comment in thread:
        comment.author = comment.author or UNKNOWN_AUTHOR
        name = f"{comment.source_id} {comment.created_at or ''}".strip()
        seen[name] += 1
        comment.source_id = values.key(f"{name} {seen[name]}")
    if len(thread) > limits.COMMENTS:
        values.warn(f"Only the last {limits.COMMENTS:,} of {len(thread):,} comments were kept.")
    return thread[-limits.COMMENTS :]
