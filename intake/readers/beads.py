"""Beads' issues.jsonl. It leaves out empty fields, so here a missing one means "none"."""

from typing import Any

from . import comments, vocabulary
from .json_values import dig, list_of, text_of
from .problems import BadRecord
from .records import IssueFields, IssueRecord, Skipped
from .text import fold
from .values import Values

_SECTIONS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
# Other lists have ids such as BUG-1 too, beside fields that would be lost here.
_FOREIGN_KEYS = {"type", "kind", "tags", "body", "content", "url", "due", "due_date", "summary"}


def recognises(item: dict[str, Any]) -> bool:
    return isinstance(item.get("id"), str) and (
        "issue_type" in item
        or "dependencies" in item
        or isinstance(item.get("priority"), int)
        or ("status" in item and "-" in item["id"] and _FOREIGN_KEYS.isdisjoint(item))
    )


def read(item: dict[str, Any], values: Values) -> IssueRecord | Skipped:
    if item.get("_type", "issue") != "issue":
        return Skipped(values.line)
    if not (key := values.key(text_of(item.get("id")))):
        raise BadRecord("it has no id")
    given_status = text_of(item.get("status")) or "open"
    deleted = fold(given_status) == "tombstone"
    status = "cancelled" if deleted else vocabulary.STATUSES.get(fold(given_status))
    if status is None:
        values.not_understood("status", given_status, "it counts as open")
    fields: IssueFields = {
        "title": values.title(text_of(item.get("title"))),
        "description": values.prose("description", _description(item)),
        "priority": values.priority(text_of(item.get("priority"))),
        "status": status or "open",
        "labels": values.labels(map(text_of, list_of(item.get("labels")))),
        "blocked_by": _blockers(item, values),
    }
    values.set_kind(fields, text_of(item.get("issue_type")))
    values.set_due(fields, text_of(item.get("due_at")))
    return IssueRecord(
        values.line,
        key,
        fields,
        url=values.url(text_of(item.get("external_ref"))),
        created_at=values.date(text_of(item.get("created_at"))),
        updated_at=values.date(text_of(item.get("updated_at"))),
        taken=bool(item.get("assignee")),
        deleted=deleted,
        comments=comments.from_json(item.get("comments"), values),
    )


def _description(item: dict[str, Any]) -> str:
    parts = [text_of(item.get("description"))]
    parts += [f"## {name}\n\n{text_of(item[k])}" for k, name in _SECTIONS.items() if item.get(k)]
    return "\n\n".join(part for part in parts if part)


def _blockers(item: dict[str, Any], values: Values) -> list[str]:
    keys = (
        values.key(text_of(dig(link, "depends_on_id") or dig(link, "id")))
        for link in list_of(item.get("dependencies"))
        if (dig(link, "type") or dig(link, "dependency_type")) == "blocks"
    )
    return sorted(set(keys) - {""})
