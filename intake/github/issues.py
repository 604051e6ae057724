"""Storing a repository's issues is a second import of them, with their links and the pool label."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from intake.github import identity, merges, pooling, twins
from intake.github.arrival import (
    SOURCE,
    Arrival,
    Item,
    all_origins_of,
    key_of,
    line,
    number_in,
    origin_of,
    values,
    whole_number,
)
from intake.imports.issues import IssueImporter
from intake.imports.linking import Linker
from intake.imports.on_hold import TAKEN
from intake.imports.origins import relinked
from intake.imports.plans import AWAITED_PARENT, Plan
from intake.models import GitHubConnection
from intake.readers import github
from intake.readers.problems import BadRecord
from intake.readers.records import IssueRecord
from tracker.models import Issue

ASKED_STATUS = "asked_status"
"""Remembered from just before Dibs closes or reopens an issue there, until it hears of that."""


@dataclass(slots=True)
class RemoteIssue:
    """What GitHub says of one issue."""

    number: int
    record: IssueRecord
    was_reopened: bool = False
    to_remember: dict[str, Any] = field(default_factory=dict)


def read(connection: GitHubConnection, item: Item) -> RemoteIssue | None:
    """None for a pull request, and for what cannot be read."""
    number = whole_number(item, "number")
    try:
        record = github.read(item, values())
    except BadRecord:
        return None
    if not (0 < number < 10**12 and isinstance(record, IssueRecord)):
        return None
    record.key, record.comments = key_of(connection, number), ()
    if "parent_issue_url" not in item:  # Not every server, or every event, names it.
        record.fields.pop("parent", None)
    if record.ties and record.ties.blockers_counted == (0, 0):
        record.fields.setdefault("blocked_by", [])
    return RemoteIssue(number, record, line(item, "state_reason") == "reopened")


def gone(connection: GitHubConnection, number: int) -> RemoteIssue:
    """It was deleted or transferred."""
    record = IssueRecord(0, key_of(connection, number), {"title": ""}, deleted=True)
    return RemoteIssue(number, record)


@dataclass(kw_only=True)
class RepositoryImporter(IssueImporter):
    """For issues as they stand now. An event may be late, so `EventImporter` believes less."""

    arrival: Arrival
    by_key: dict[str, RemoteIssue] = field(default_factory=dict)

    pools_children = False  # `pooling` does, whenever a parent's label changes.

    @classmethod
    def of(cls, arrival: Arrival) -> "RepositoryImporter":
        return cls(arrival.actor, arrival.project, SOURCE, arrival=arrival)

    def take(self, issues: Iterable[RemoteIssue]) -> list[Plan]:
        """Store, link and pool them, in order of number."""
        by_number = {each.number: each for each in sorted(issues, key=lambda each: each.number)}
        if not by_number:
            return []
        connection = self.arrival.connection
        numbered = {number: each.record for number, each in by_number.items()}
        identity.learn_former_names(connection, numbered)
        self.by_key = {each.record.key: each for each in by_number.values()}
        records = {key: self._respelled(each.record) for key, each in self.by_key.items()}
        twins.separate(self.arrival, numbered)
        self._early_merges = merges.take_early(connection, set(by_number))
        plans = {plan.record.key: plan for plan in self.store(list(records.values()))}
        linker = Linker(self)
        for plan in plans.values():
            linker.note(plan)
        for store, keys in linker.passes():
            for linked in store([records[key] for key in keys]) if keys else ():
                plan = plans[linked.record.key]
                plan.row, plan.changes = linked.row, plan.changes | linked.changes
                plan.warnings += linked.warnings
        self._pool([plan for plan in plans.values() if plan.changes or not plan.stale])
        for each in (each for each in by_number.values() if each.record.deleted):
            self.set_parent(sorted(self.children_of(each.number)), "")
        return list(plans.values())

    def children_of(self, number: int) -> set[int]:
        connection = self.arrival.connection
        parent = origin_of(connection, number)
        under = self.origins().filter(row__parent=(parent and parent.row_id) or 0)
        return {number_in(connection, key) for key in under.values_list("key", flat=True)} - {0}

    def set_parent(self, numbers: Iterable[int], parent: str) -> list[Plan]:
        """For stored issues of which nothing else is known to have changed."""
        keys = (key_of(self.arrival.connection, number) for number in numbers)
        records = [IssueRecord(0, key, {"title": "", "parent": parent}) for key in keys]
        plans = Linker(self).relatives.store(records) if records else []
        self._pool(plans)
        return plans

    def _pool(self, plans: list[Plan]) -> None:
        stored = {plan.row.pk: plan for plan in plans if plan.row}
        new = {pk for pk, plan in stored.items() if plan.action == "created"}
        adopted = {pk for pk, plan in stored.items() if plan.changes.get("parent")}
        for row in pooling.follow_label(self.arrival, set(stored), new, adopted):
            if plan := stored.get(row.pk):
                plan.row, plan.changes["assignee"] = row, row.assignee

    def origins_by_key(self, keys: Any) -> dict[str, Any]:
        connection = self.arrival.connection
        own = {key: number for key in keys if (number := number_in(connection, key))}
        stored = all_origins_of(connection, set(own.values()))
        found = {key: stored[number][0] for key, number in own.items() if number in stored}
        found |= super().origins_by_key(set(keys) - own.keys())
        for origin in found.values() if len(connection.known_names) > 1 else ():
            origin.remembered = self._respelled_links(origin.remembered)
        return found

    def _respelled(self, record: IssueRecord) -> IssueRecord:
        """Late news may link to issues under the repository's old name."""
        record.fields.update(self._respelled_links(dict(record.fields)))  # type: ignore[typeddict-item]
        return record

    def _respelled_links(self, fields: dict[str, Any]) -> dict[str, Any]:
        connection = self.arrival.connection
        links = [*fields.get("blocked_by", ()), fields.get("parent"), fields.get(AWAITED_PARENT)]
        numbers = {key: number_in(connection, key) for key in links if key}
        renamed = {key: key_of(connection, number) for key, number in numbers.items() if number}
        return relinked(fields, renamed)

    def is_stale(self, plan: Plan) -> bool:
        at, last = plan.record.updated_at, plan.origin and plan.origin.source_updated_at
        return bool(at and last and at < last and not plan.record.deleted)

    def decide(self, plan: Plan) -> None:
        if plan.row and "status" in plan.record.fields and not self.is_stale(plan):
            plan.before = self._with_agreed_status(plan)
        super().decide(plan)

    def _with_agreed_status(self, plan: Plan) -> dict[str, Any]:
        """What Dibs asked for is no news when it comes back, and a reopening undoes any closing."""
        before, is_open = dict(plan.before), plan.record.fields["status"] == "open"
        if asked := before.get(ASKED_STATUS):
            is_undone = self.by_key[plan.record.key].was_reopened and not before.get("reopened")
            if (asked == "open") == is_open or (is_open and is_undone):
                before["status"] = before.pop(ASKED_STATUS)
        if is_open and plan.row.is_closed and before.get("status", "open") != "open":
            before["status"] = plan.row.status
        return before

    def amend(self, plan: Plan) -> None:
        remote = self.by_key[plan.record.key]
        if not (plan.stale or plan.record.deleted):
            self._remember_state(plan, remote)
        super().amend(plan)
        if plan.record.deleted:
            plan.to_remember["gone"] = True
        if plan.action == "skipped":
            return
        if plan.action == "created":
            self._apply_early_merge(plan, remote)
        if updated_at := plan.record.updated_at:
            self._yield_to_a_later_merge(plan, updated_at.timestamp())
            self.note_reopening(plan, updated_at.timestamp())

    def _remember_state(self, plan: Plan, remote: RemoteIssue) -> None:
        remembered, record = plan.to_remember, plan.record
        remembered |= remote.to_remember
        is_taken = remembered.get("taken") if record.taken is None else record.taken
        is_reopened = remote.was_reopened and remembered.get("status") == "open"
        for name, is_so in {"taken": is_taken, "reopened": is_reopened, "gone": False}.items():
            remembered.pop(name, None)
            remembered |= {name: True} if is_so else {}
        is_wanted = pooling.has_label(self.arrival.connection, remembered)
        record.on_hold["taken"] = TAKEN if is_taken and is_wanted else None

    def _apply_early_merge(self, plan: Plan, remote: RemoteIssue) -> None:
        merged_at, created_at = self._early_merges.get(remote.number), plan.record.created_at
        if merged_at is None or (created_at and created_at.timestamp() > merged_at):
            return
        plan.to_remember["merged_at"] = merged_at
        if plan.changes.get("status", "open") == "open" and not remote.was_reopened:
            plan.changes["status"] = "done"

    def _yield_to_a_later_merge(self, plan: Plan, at: float) -> None:
        if plan.changes.get("status") == "open" and at < plan.to_remember.get("merged_at", at):
            plan.changes["status"] = "done"
            if plan.row and plan.row.status == "done":
                del plan.changes["status"]

    def note_reopening(self, plan: Plan, at: float) -> None:
        """GitHub closed it at the merge, so if it is open since then, someone reopened it."""
        merged_at = plan.to_remember.get("merged_at")
        if plan.to_remember.get("reopened") and not plan.stale and merged_at and at >= merged_at:
            self.undo_merge(plan)

    def undo_merge(self, plan: Plan) -> None:
        del plan.to_remember["merged_at"]
        status = plan.changes.get("status") or (plan.row and plan.row.status)
        if status == Issue.Status.DONE and plan.to_remember.get("status", "open") == "open":
            plan.changes["status"] = "open"
