"""For the reply: which of a file's open issues no agent will be offered yet, and why."""

from intake.imports.plans import Plan, Reasons, name_of
from intake.imports.survey import Family
from tracker.models import Issue, Project

ASSIGNED = "Someone is assigned to it at its source, so it is not pooled."
BLOCKED = "It is blocked by unfinished work."
HAS_CHILDREN = "It has unfinished children."
PARENT_WAITS = "An issue above it is blocked or on hold."


class HeldBack:
    """It goes by the file's links and by the plans, so a dry run says the same."""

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
            self._reasons.add(on_hold, name_of(record))
        elif self._pool and record.taken and not _is_for_agents(plan):
            self._reasons.add(ASSIGNED, name_of(record))
        elif key in family.parents or key in family.children or key in family.blockers:
            self._linked[key] = name_of(record)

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
