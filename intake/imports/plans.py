"""What an import means to do with one record, and the sum of what it did."""

from dataclasses import dataclass, field
from typing import Any, Literal

from intake.readers.problems import Warnings
from intake.readers.records import KEYED_BY_TITLE

PREVIEW_ROWS = 20
MOST_REASONS = 50
EXAMPLES = 20
AS_WARNED = "A warning says why."
RELATIONS: tuple[Literal["parent", "duplicate_of", "discovered_from"], ...] = (
    "parent",
    "duplicate_of",
    "discovered_from",
)
"""The links that name one issue."""
AWAITED_PARENT = "awaited_parent"
"""Remembered of a child whose parent no file has brought yet."""


@dataclass(slots=True)
class Plan:
    """`record`, `origin` and `row` are all an issue's, or all a case's."""

    record: Any
    origin: Any = None
    row: Any = None
    action: str = "unchanged"
    changes: dict[str, Any] = field(default_factory=dict)
    before: dict[str, Any] = field(default_factory=dict)
    """The values that the source gave last time."""
    to_remember: dict[str, Any] = field(default_factory=dict)
    """The `before` of the next import."""
    stale: bool = False
    warnings: list[str] = field(default_factory=list)

    left_out: str = ""
    """Why it is skipped, where no warning says."""

    @property
    def needs_relatives(self) -> bool:
        is_orphan = AWAITED_PARENT in self.before and not self.stale and self.action != "skipped"
        return is_orphan or any(self._is_new(name, "") for name in RELATIONS)

    @property
    def needs_blockers(self) -> bool:
        is_waiting = self.action != "skipped" and "assignee_once_linked" in self.to_remember
        return is_waiting or self._is_new("blocked_by", [])

    def outcome(self, name: str, default: Any) -> Any:
        """What a column is once the plan is carried out."""
        return self.changes.get(name, getattr(self.row, name, default))

    def _is_new(self, name: str, default: Any) -> bool:
        linked = self.before.get(name, default)
        is_changed = self.record.fields.get(name, linked) != linked
        return bool(is_changed and not self.stale and self.action != "skipped")


def name_of(record: Any) -> str:
    return f"line {record.line}" if record.key.startswith(KEYED_BY_TITLE) else str(record.key)


class Reasons:
    """Records counted by reason, with the first few of each."""

    def __init__(self) -> None:
        self._found: dict[str, dict[str, Any]] = {}

    def add(self, reason: str, name: str) -> None:
        if reason not in self._found and len(self._found) >= MOST_REASONS:
            reason = "Other reasons."
        entry = self._found.setdefault(reason, {"reason": reason, "count": 0, "examples": []})
        entry["count"] += 1
        if entry["count"] <= EXAMPLES:
            entry["examples"].append(name)

    def as_list(self) -> list[dict[str, Any]]:
        return sorted(self._found.values(), key=lambda entry: -entry["count"])


@dataclass
class Summary:
    format: str
    problems: Warnings
    dry_run: bool
    defaults: dict[str, Any]
    records: int = 0
    skipped: int = 0
    actions: dict[str, str] = field(default_factory=dict)
    held_back: Reasons = field(default_factory=Reasons)
    left_out: Reasons = field(default_factory=Reasons)
    previewed: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, plan: Plan) -> None:
        """Count a record once, though it may come a second time for its links."""
        key = plan.record.key
        for warning in plan.warnings:
            self.problems.add(plan.record.line, warning)
        if self.actions.get(key, "unchanged") == "unchanged":
            self.actions[key] = plan.action
            if plan.action == "skipped":
                self.left_out.add(plan.left_out or AS_WARNED, name_of(plan.record))
        has_room = key in self.previewed or len(self.previewed) < PREVIEW_ROWS
        if has_room and plan.action in ("created", "updated"):
            shown = {
                "line": plan.record.line,
                "action": plan.action,
                "ref": plan.row.ref if plan.row else "",
                **{name: self._stored(plan, name) for name in ("title", "status", "priority")},
                "changed": [],
            }
            shown = self.previewed.setdefault(key, shown)
            if shown["action"] == "updated":
                shown["changed"] += plan.changes

    def _stored(self, plan: Plan, name: str) -> Any:
        """Not what the file says, which an edit made here or a rule of review may overrule."""
        return plan.outcome(name, self.defaults[name]) if self.dry_run else getattr(plan.row, name)

    def reply(self) -> dict[str, Any]:
        actions = list(self.actions.values())
        return {
            "format": self.format,
            "records": self.records,
            **{name: actions.count(name) for name in ("created", "updated", "unchanged")},
            "skipped": self.skipped + actions.count("skipped"),
            "held_back": self.held_back.as_list(),
            "left_out": self.left_out.as_list(),
            "warnings": self.problems.as_list(),
            "dry_run": self.dry_run,
            "preview": list(self.previewed.values()),
        }
