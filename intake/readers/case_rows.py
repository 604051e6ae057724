"""Test cases from a table: a spreadsheet, a test manager's export, or Dibs' own."""

import re
from collections.abc import Iterable, Iterator, Set
from typing import Any

from . import comments, limits, own_columns
from .columns import STEP_FIELDS, Row
from .records import CaseFields, CaseRecord
from .table import CONTINUES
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
    automated="automated, automatic, auto, yes, true, cucumber, generic",
    hybrid="hybrid, partial, partly automated, semi-automated",
)
_SECTIONS = {
    "description": "",
    "mission": "Mission:\n",
    "goals": "Goals:\n",
    "preconditions": "Preconditions:\n",
    "steps": "",
    "data": "Test data:\n",
    "expected": "Expected result:\n",
    "step_notes": "Notes:\n",
    "postconditions": "Postconditions:\n",
}
_PARTS_OF_A_STEP = {"data": "Test data", "expected": "Expected result", "step_notes": "Notes"}
_VERDICTS = {"pass", "passed", "fail", "failed", "blocked", "skipped", "not run", "ok", "nok"}
# Qase numbers each step's data, even where no step has any.
_ONLY_NUMBERING = re.compile(r'(?:\d+\. ""\s*)+')
_STEP_NUMBER = re.compile(r"(?:step ?)?(\d{1,4})(?:[.,]0|[.)])?", re.I)
_NUMBERED = re.compile(r"(?:step )?(\d+)[.):]", re.I)


def format_of(names: Set[str]) -> str:
    """An export is known even when someone has deleted one of its telling columns."""
    telling = names & {"automation", "identity", "spec", "updated at"}
    is_own = len(telling) > 2 or {"automation", "identity"} <= telling
    return "dibs" if is_own and {"ref", "title"} <= names else "csv"


def with_steps_joined(rows: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Test managers give each step a row, and leave the title out or repeat it with the id."""
    line, first, size = 0, None, 0
    steps: list[dict[str, str]] = []
    for number, row in rows:
        cell = _cells(row) if isinstance(row, dict) else {}
        if steps and _continues(cell, steps[0]):
            if size <= limits.DESCRIPTION_CHARS:
                steps.append(cell)
                size += len(_step(cell, len(steps)))
            continue
        if line:
            yield line, _as_one_row(first, steps)
        line, first, size, steps = number, row, 0, [cell] if cell.get("title") else []
    if line:
        yield line, _as_one_row(first, steps)


def _cells(row: Row) -> dict[str, str]:
    """TestRail and Zephyr have columns for each way to write steps, and fill in one."""
    cell = {
        field: "\n".join(filter(None, given)) if field in STEP_FIELDS else given[0]
        for field, given in row.items()
    }
    for field in ("plain_step", "step", "action"):
        if _STEP_NUMBER.fullmatch(cell.get(field, "")):
            cell["step_number"], cell[field] = cell[field], ""
    # Beside a column of steps, "Action" is more likely what to do about the case.
    action = "" if cell.get("steps") else cell.get("action", "")
    cell["step"] = cell.get("step") or action or cell.get("plain_step", "")
    # Beside an action, Xray's "Result" is what should happen. In a sheet it may be what did.
    is_expected = "action" in row and row.keys().isdisjoint(("expected", "step_expected"))
    if is_expected and fold(cell.get("result", "")) not in _VERDICTS:
        cell["step_expected"] = cell.get("result", "")
    if _ONLY_NUMBERING.fullmatch(cell.get("data", "")):
        cell["data"] = ""
    if not STEP_FIELDS.isdisjoint(row):
        cell["steps"] = cell.get("step") or cell.get("steps") or cell.get("script", "")
        cell["expected"] = cell.get("step_expected") or cell.get("expected", "")
    return cell


def _continues(cell: dict[str, str], first: dict[str, str]) -> bool:
    title, key = cell.get("title"), cell.get("key")
    if key and key != first.get("key"):
        return False
    if CONTINUES in cell:
        return True
    number = _STEP_NUMBER.fullmatch(cell.get("step_number", ""))
    if number and "steps" in cell and (int(number[1]) > 1 or not (title or first.get("steps"))):
        return not title or fold(title) == fold(first["title"])
    if title and (not key or title != first["title"] or cell == first):
        return False
    # Under a heading for all the steps, text without a title may as well be a bad row.
    numbered = _NUMBERED.match(cell.get("steps", ""))
    return bool(cell.get("step") or cell.get("step_expected") or (numbered and numbered[1] != "1"))


def _as_one_row(first: Any, steps: list[dict[str, str]]) -> Any:
    if len(steps) < 2:
        return first
    per_step = STEP_FIELDS | _PARTS_OF_A_STEP.keys() | {"result"}
    if not any(cell.get("steps") for cell in steps) and steps[1].get("description"):
        steps = [cell | {"steps": cell.get("description", "")} for cell in steps]
        per_step |= {"description"}
    filled = [cell for cell in steps if any(map(cell.get, ("steps", *_PARTS_OF_A_STEP)))]
    text = "\n".join(_step(cell, number) for number, cell in enumerate(filled, 1))
    rest = {field: first[field] for field in first.keys() - per_step}
    for field in rest.keys() & _SECTIONS.keys():
        given = (cell[field] for cell in steps if cell is steps[0] or CONTINUES in cell)
        rest[field] = ["\n".join(filter(None, given))]
    return rest | {"steps": [text]}


def _step(cell: dict[str, str], number: int) -> str:
    text = cell.get("steps", "")
    lines = [text if _NUMBERED.match(text) else f"{number}. {text}"]
    for field, name in _PARTS_OF_A_STEP.items():
        if cell.get(field):
            lines.append(f"   {name}: {cell[field]}")
    return "\n".join(lines)


def read(row: Row, values: Values, format: str) -> CaseRecord:
    cell = _cells(row)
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
    record = CaseRecord(
        values.line,
        values.own_id(cell.get("key", "")) or values.key_from_title(fields["title"]),
        fields,
        identity=identity if format == "dibs" and re.fullmatch("[0-9a-f]{40}", identity) else "",
        created_at=values.date(cell.get("created_at", "")),
        updated_at=values.date(cell.get("updated_at", "")),
    )
    if format == "dibs":
        if "reverify_cause" in cell:
            fields["reverify_cause"] = own_columns.reverify_cause(cell["reverify_cause"], values)
        record.assignments = own_columns.assignments(row, values)
        record.comments = comments.from_row(row, values, format)
        record.features = own_columns.features(row, fields.get("feature", ""), values)
    return record


def _keyword(field: str, cell: dict[str, str], known: dict[str, str], values: Values) -> str | None:
    word = fold(cell.get(field, ""))
    if word and word not in known:
        values.not_understood(field, cell[field], "it is left out")
    return known.get(word)
