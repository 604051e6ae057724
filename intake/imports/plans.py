"""What an import means to do with one record, and the sum of what it did."""

from dataclasses import dataclass, field
from typing import Any

from intake.readers.problems import Warnings

PREVIEW_ROWS = 20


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

    @property
    def needs_linking(self) -> bool:
        linked = self.before.get("blocked_by", [])
        changed = not self.stale and self.record.fields.get("blocked_by", linked) != linked
        return self.action != "skipped" and (changed or "assignee_once_linked" in self.before)


@dataclass
class Summary:
    format: str
    problems: Warnings
    dry_run: bool
    records: int = 0
    skipped: int = 0
    actions: dict[str, str] = field(default_factory=dict)
    previewed: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, plan: Plan) -> None:
        """Count a record once, though it may come a second time for its blockers."""
        key = plan.record.key
        for warning in plan.warnings:
            self.problems.add(plan.record.line, warning)
        if self.actions.get(key, "unchanged") == "unchanged":
            self.actions[key] = plan.action
        has_room = key in self.previewed or len(self.previewed) < PREVIEW_ROWS
        if has_room and plan.action in ("created", "updated"):
            shown = {
                "line": plan.record.line,
                "action": plan.action,
                "ref": plan.row.ref if plan.row else "",
                "title": plan.record.fields["title"],
                "status": plan.record.fields.get("status", ""),
                "priority": plan.record.fields.get("priority", ""),
                "changed": [],
            }
            shown = self.previewed.setdefault(key, shown)
            if shown["action"] == "updated":
                shown["changed"] += plan.changes

    def reply(self) -> dict[str, Any]:
        actions = list(self.actions.values())
        return {
            "format": self.format,
            "records": self.records,
            **{name: actions.count(name) for name in ("created", "updated", "unchanged")},
            "skipped": self.skipped + actions.count("skipped"),
            "warnings": self.problems.as_list(),
            "dry_run": self.dry_run,
            "preview": list(self.previewed.values()),
        }
