"""Beads' issues.jsonl. It leaves out empty fields, so here a missing one means "none".

What is held back here is what `bd ready` does not list.
"""

import re
from collections import defaultdict
from typing import Any

from . import comments, on_hold_words, vocabulary
from .json_values import dig, list_of, text_of
from .problems import BadRecord, quoted
from .records import IS_TEMPLATE, IssueFields, IssueRecord, OnHold, Skipped, Ties
from .text import fold
from .values import Values

_SECTIONS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
# Other lists have ids such as BUG-1 too, beside fields that would be lost here.
_FOREIGN_KEYS = {"type", "kind", "tags", "body", "content", "url", "due", "due_date", "summary"}
_NOT_WORK = {"agent", "role", "rig", "message", "merge-request", "event", "slot", "convoy"}
_NOT_WORK_FLAGS = {
    "is_template": IS_TEMPLATE,
    **dict.fromkeys(("ephemeral", "wisp", "no_history"), "It is ephemeral."),
}
# These are no work either, but other issues wait for them or are part of them.
_STRUCTURE = {
    "gate": OnHold("It is a gate, which only Beads can open.", holds_children=False),
    "molecule": OnHold("It is a molecule, whose steps are the work.", holds_children=False),
}
_PINNED = OnHold("It is pinned in Beads, as context and not as work.", holds_children=False)
_END_OF_CLAUSE = re.compile(r"[:.,;(—–]| - | (?:of|by|as) ")


def recognises(item: dict[str, Any]) -> bool:
    return isinstance(item.get("id"), str) and (
        "issue_type" in item
        or "dependencies" in item
        or isinstance(item.get("priority"), int)
        or ("status" in item and "-" in item["id"] and _FOREIGN_KEYS.isdisjoint(item))
    )


def read(item: dict[str, Any], values: Values) -> IssueRecord | Skipped:
    if fold(text_of(item.get("_type", "issue"))) != "issue":
        return Skipped(values.line, f"It is a record of the type {quoted(item['_type'])}.")
    if not (key := values.key(text_of(item.get("id")))):
        raise BadRecord("it has no id")
    fields: IssueFields = {
        "title": values.title(text_of(item.get("title"))),
        "description": values.prose("description", _description(item)),
        "priority": values.priority(text_of(item.get("priority"))),
        "labels": values.labels(map(text_of, list_of(item.get("labels")))),
    }
    issue_type = text_of(item.get("issue_type")).strip().lower()
    record = IssueRecord(
        values.line,
        key,
        fields,
        url=values.url(text_of(item.get("external_ref"))),
        created_at=values.date(text_of(item.get("created_at"))),
        updated_at=values.date(text_of(item.get("updated_at"))),
        taken=bool(item.get("assignee")),
        comments=comments.from_json(item.get("comments"), values),
        not_work=_why_not_work(item, issue_type, fields["labels"]),
    )
    if record.not_work or issue_type in _STRUCTURE:
        fields["kind"] = "chore"
    else:
        values.set_kind(fields, issue_type)
    values.set_due(fields, text_of(item.get("due_at")))
    _set_status(record, item, values)
    _set_links(record, item, values)
    record.on_hold["type"] = _PINNED if item.get("pinned") else _STRUCTURE.get(issue_type)
    record.on_hold["date"] = on_hold_words.until(values.date(text_of(item.get("defer_until"))))
    return record


def _description(item: dict[str, Any]) -> str:
    parts = [text_of(item.get("description"))]
    parts += [f"## {name}\n\n{text_of(item[k])}" for k, name in _SECTIONS.items() if item.get(k)]
    return "\n\n".join(part for part in parts if part)


def _why_not_work(item: dict[str, Any], issue_type: str, labels: list[str]) -> str:
    for flag, reason in _NOT_WORK_FLAGS.items():
        if item.get(flag):
            return reason
    # Gas Town, which is built on Beads, gives its own records' types as labels.
    types = [issue_type, *(label[3:] for label in labels if label.startswith("gt:"))]
    return next((f'It is a record of the type "{t}".' for t in types if t in _NOT_WORK), "")


def _set_status(record: IssueRecord, item: dict[str, Any], values: Values) -> None:
    given = text_of(item.get("status")) or "open"
    folded = fold(given)
    record.deleted = folded == "tombstone"
    status = "cancelled" if record.deleted else vocabulary.STATUSES.get(folded)
    if status == "done" and _was_dropped(text_of(item.get("close_reason"))):
        status = "cancelled"
    hold = on_hold_words.of_status(given)
    # Beads offers only what is "open". A list that merely looks like Beads' may say "To Do".
    if hold is None and folded != "open" and "issue_type" in item:
        hold = on_hold_words.in_hand(given)
    if status is None and hold is None:
        values.not_understood("status", given, "it counts as open")
    record.fields["status"], record.on_hold["status"] = status or "open", hold
    record.never_blocks = folded == "pinned"


def _was_dropped(close_reason: str) -> bool:
    """ "Duplicate of sh-3" and "Won't fix: too rare", but not "Removed the old flag"."""
    clause = fold(_END_OF_CLAUSE.split(close_reason[:200], maxsplit=1)[0])
    return clause != "removed" and vocabulary.STATUSES.get(clause) == "cancelled"


def _set_links(record: IssueRecord, item: dict[str, Any], values: Values) -> None:
    linked: dict[str, list[str]] = defaultdict(list)
    for link in list_of(item.get("dependencies")):
        kind = text_of(dig(link, "type") or dig(link, "dependency_type"))
        if kind == "waits-for" and "any-children" in str(dig(link, "metadata")):
            kind = "waits-for-any"
        if key := values.key(text_of(dig(link, "depends_on_id") or dig(link, "id"))):
            linked[kind].append(key)
    fields = record.fields
    parents = linked["parent-child"] or [values.key(text_of(item.get("parent")))]
    fields["blocked_by"] = sorted({*linked["blocks"], *linked["conditional-blocks"]})
    fields["parent"] = parents[0]
    fields["discovered_from"] = next(iter(linked["discovered-from"]), "")
    # `bd duplicate` and `bd supersede` close the issue. One that is open is still listed.
    is_closed = fields["status"] in ("done", "cancelled")
    fields["duplicate_of"] = next(iter(linked["duplicates"] * is_closed), "")
    if is_closed and (linked["duplicates"] or linked["supersedes"]):
        fields["status"] = "cancelled"
    if parents[1:] or linked["waits-for"] or linked["waits-for-any"]:
        record.ties = Ties(
            other_parents=parents[1:],
            after_children_of=linked["waits-for"],
            after_a_child_of=linked["waits-for-any"],
        )
