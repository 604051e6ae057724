"""Test cases from a table: a spreadsheet, a test manager's export, or Dibs' own."""

import re
from collections.abc import Set

from . import limits
from .columns import Row
from .records import CaseFields, CaseRecord
from .text import fold
from .values import Values
from .vocabulary import words

_STATUSES = words(
    draft="draft, design, new, proposed, review, in review, needs review, under review",
    accepted="accepted, approved, active, actual, ready, final, published",
    retired="retired, deprecated, obsolete, archived, inactive, rejected",
)
_AUTOMATION = words(
    manual="manual, no, false, none, not automated, is not automated, to be automated, planned",
    automated="automated, automatic, auto, yes, true",
    hybrid="hybrid, partial, partly automated, semi-automated",
)
_SECTIONS = {
    "description": "",
    "preconditions": "Preconditions:\n",
    "steps": "",
    "expected": "Expected result:\n",
}


def format_of(names: Set[str]) -> str:
    return "dibs" if {"ref", "title", "automation", "identity"} <= names else "csv"


def read(row: Row, values: Values, format: str) -> CaseRecord:
    cell = {field: given[0] for field, given in row.items()}
    fields: CaseFields = {"title": values.title(cell.get("title", ""))}
    if not _SECTIONS.keys().isdisjoint(cell):
        parts = [heading + cell[field] for field, heading in _SECTIONS.items() if cell.get(field)]
        fields["steps"] = values.prose("steps", "\n\n".join(parts))
    if "priority" in cell:
        fields["priority"] = values.priority(cell["priority"])
    if status := _keyword("status", cell, _STATUSES, values):
        fields["status"] = status
    if automation := _keyword("automation", cell, _AUTOMATION, values):
        fields["automation"] = automation
    if "spec" in cell:
        fields["spec"] = values.name("spec", cell["spec"], limits.SPEC_CHARS)
    if "feature" in cell:
        fields["feature"] = values.name("feature", cell["feature"])
    identity = cell.get("identity", "")
    return CaseRecord(
        values.line,
        values.key(cell.get("key", "")) or values.key_from_title(fields["title"]),
        fields,
        identity=identity if format == "dibs" and re.fullmatch("[0-9a-f]{40}", identity) else "",
        created_at=values.date(cell.get("created_at", "")),
        updated_at=values.date(cell.get("updated_at", "")),
    )


def _keyword(field: str, cell: dict[str, str], known: dict[str, str], values: Values) -> str | None:
    word = fold(cell.get(field, ""))
    if word and word not in known:
        values.not_understood(field, cell[field], "it is left out")
    return known.get(word)
