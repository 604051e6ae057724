"""An import's reply: what it did, and why records were left out or are not offered yet."""

from dataclasses import dataclass, field
from typing import Any

from intake.imports.plans import Plan
from intake.imports.survey import Family
from intake.readers.problems import Warnings
from intake.readers.records import KEYED_BY_TITLE
from tracker.models import Issue, Project

PREVIEW_ROWS = 20
MOST_REASONS = 50
EXAMPLES = 20
AS_WARNED = "A warning says why."
ASSIGNED = "Someone is assigned to it at its source, so it is not pooled."
BLOCKED = "It is blocked by unfinished work."
HAS_CHILDREN = "It has unfinished children."
PARENT_WAITS = "An issue above it is blocked or on hold."


def _name_of(record: Any) -> str:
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
                self.left_out.add(plan.left_out or AS_WARNED, _name_of(plan.record))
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


class HeldBack:
    """Which of a file's open issues no agent will be offered yet, and why.

    It goes by the file's links and by the plans, so a dry run says the same.
    """

    def __init__(self, reasons: Reasons, family: Family, project: Project, pool: bool) -> None:
        self._reasons, self._family, self._pool = reasons, family, pool
        self._blocking = ("open",) if project.review_unblocks else Issue.UNFINISHED
        self._unfinished: dict[str, str] = {}
        self._holding: set[str] = set()
        self._linked: dict[str, str] = {}

    def add(self, plan: Plan) -> None:
        record, family, status = plan.record, self._family, plan.outcome("status", "open")
        if status not in Issue.UNFINISHED or (plan.action == "skipped" and not plan.row):
            return
        key, on_hold = record.key, plan.outcome("on_hold", "")
        self._unfinished[key] = status
        if on_hold and plan.outcome("holds_children", True):
            self._holding.add(key)
        if status != "open":
            return
        if on_hold:
            self._reasons.add(on_hold, _name_of(record))
        elif self._pool and record.taken and not _is_for_agents(plan):
            self._reasons.add(ASSIGNED, _name_of(record))
        elif key in family.parents or key in family.children or key in family.blockers:
            self._linked[key] = _name_of(record)

    def finish(self) -> None:
        for key, name in self._linked.items():
            above = (each for each in self._family.ancestors(key) if each in self._unfinished)
            if self._is_blocked(key):
                self._reasons.add(BLOCKED, name)
            elif any(child in self._unfinished for child in self._family.children.get(key, ())):
                self._reasons.add(HAS_CHILDREN, name)
            elif any(each in self._holding or self._is_blocked(each) for each in above):
                self._reasons.add(PARENT_WAITS, name)

    def _is_blocked(self, key: str) -> bool:
        blockers = self._family.blockers.get(key, ())
        return any(self._unfinished.get(blocker) in self._blocking for blocker in blockers)


def _is_for_agents(plan: Plan) -> bool:
    return bool(plan.record.fields.get("assignee") or (plan.row and plan.row.is_for_agents))
