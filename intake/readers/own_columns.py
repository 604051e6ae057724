"""The columns that only Dibs' own exports have."""

from typing import Any

from . import limits
from .columns import Row
from .json_values import list_in, text_of
from .problems import quoted
from .records import AssignmentRecord
from .text import fold, one_line
from .values import Values

_PURPOSES = ("run", "write_spec")
_REVERIFY_CAUSES = ("", "steps_edited", "bug_fixed", "flagged")
_LONGEST_CHAIN = 100


def features(row: Row, feature: str, values: Values) -> dict[str, str]:
    """By name, the description of the row's feature and of those that no row has."""
    listed = _objects(row, "unused_features", values)
    if "feature_description" in row:
        listed.append({"name": feature, "description": row["feature_description"][0]})
    return {
        name: values.prose("feature's description", text_of(each.get("description")))
        for each in listed
        if (name := values.name("feature", text_of(each.get("name"))))
    }


def assignments(row: Row, values: Values) -> list[AssignmentRecord]:
    found = []
    for each in _objects(row, "assignments", values)[: limits.ASSIGNMENTS]:
        purpose = text_of(each.get("purpose")) or "run"
        if purpose not in _PURPOSES:
            values.not_understood("purpose", purpose, "its assignment is left out")
            continue
        times = (values.date(text_of(each.get(f"{at}_at"))) for at in ("due", "created", "updated"))
        assignee = values.name("assignee", text_of(each.get("assignee")))
        found.append(AssignmentRecord(purpose, assignee, *times))
    return found


def reverify_cause(cell: str, values: Values) -> str:
    if (cause := fold(cell).replace(" ", "_")) in _REVERIFY_CAUSES:
        return cause
    values.not_understood("reverify cause", cell, "the case counts as flagged")
    return "flagged"


def place_in_chain(cell: str) -> int:
    return min(int(cell[:9]), _LONGEST_CHAIN) if cell.isdecimal() else 0


def handed_in(cell: dict[str, str], values: Values) -> dict[str, object]:
    """Where an issue's code is. An approval stays behind, since a file's word is no review."""
    if cell.get("approved_at") and cell.get("status") == "in_review":
        values.warn("An approval is not imported, so the issue awaits review.")
    longest = {"branch": 255, "commit": 64, "merged_commit": 64}
    found = {name: one_line(cell.get(name, ""))[:most] for name, most in longest.items()}
    return found | {
        "merged_at": values.date(cell.get("merged_at", "")),
        "merge_default_branch": fold(cell.get("merge_default_branch", "")) == "true",
    }


def _objects(row: Row, field: str, values: Values) -> list[dict[str, Any]]:
    if not (cell := row.get(field, [""])[0]):
        return []
    if (listed := list_in(cell, dict)) is None:
        values.warn(f"{quoted(cell)} is not a JSON list of {field}, and was left out.")
    return listed or []
