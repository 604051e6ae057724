"""What an import means to do with one record."""

from dataclasses import dataclass, field
from typing import Any, Literal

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
