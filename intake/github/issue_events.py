"""Events about an issue, its links and its comments. They may come late, twice, or not at all."""

from dataclasses import dataclass
from typing import Any

from intake.github import comments, issues, people, rereading
from intake.github.arrival import (
    SOURCE,
    line,
    number_in,
    origin_of,
    origins,
    whole_number,
)
from intake.github.event import LEFT_TO_THE_SYNC, Effect, Event, ignored
from intake.github.issues import RemoteIssue, RepositoryImporter
from intake.imports.plans import AWAITED_PARENT, Plan
from intake.readers import github, vocabulary
from intake.readers.records import IssueRecord, Tally, Ties

GOING = ("deleted", "transferred")
OWN_FIELDS = {
    "edited": ("title", "description"),
    **dict.fromkeys(("closed", "reopened", *GOING), ("status",)),
    **dict.fromkeys(("milestoned", "demilestoned"), ("due_at",)),
    "typed": ("kind",),
}


@dataclass(kw_only=True)
class EventImporter(RepositoryImporter):
    """GitHub's clock counts seconds. Within one, an event may be older than what is stored,
    and is believed only about the thing that it reports."""

    action: str
    label: str = ""
    transferred_from: str = ""

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        (record,) = records
        found = super().find_origins(records)
        if not found and (moved := self.origins().filter(key=self.transferred_from).first()):
            found = {record.key: moved}
        return found

    def is_stale(self, plan: Plan) -> bool:
        is_gone = plan.before.get("gone") and not (plan.record.deleted or self.transferred_from)
        return bool(is_gone) or super().is_stale(plan)

    def wanted(self, plan: Plan) -> dict[str, Any]:
        wanted = super().wanted(plan)
        if not _is_tie(plan.origin, plan.record):
            return wanted
        if self.action in ("labeled", "unlabeled"):
            return self._relabelled(wanted.get("labels", []), plan.before.get("labels", []))
        return {name: wanted[name] for name in OWN_FIELDS.get(self.action, ()) if name in wanted}

    def _relabelled(self, listed: list[str], before: list[str]) -> dict[str, Any]:
        labels = listed
        if self.action == "labeled":
            labels = list(dict.fromkeys([*before, *listed]))
        elif self.label and self.label not in listed:
            labels = [other for other in before if other != self.label]
        kind = vocabulary.kind_from_labels(labels)
        derived = {"labels": labels, "priority": vocabulary.priority_from_labels(labels)}
        return derived | ({"kind": kind} if kind else {})

    def note_reopening(self, plan: Plan, at: float) -> None:
        """It undoes an earlier merge, even if news that the merge closed it is late or lost."""
        if self.action == "reopened":
            plan.to_remember["reopened_at"] = max(at, plan.to_remember.get("reopened_at", at))
            if at > plan.to_remember.get("merged_at", at):
                self.undo_merge(plan)


def _is_tie(origin: Any, record: IssueRecord) -> bool:
    return bool(origin and origin.source_updated_at == record.updated_at)


def _doubt(record: IssueRecord, action: str) -> None:
    """Its links and assignees. It may still say that it is blocked, which is the safe mistake."""
    record.taken = record.taken if action in ("assigned", "unassigned") else None
    record.fields.pop("parent", None)
    record.fields.pop("blocked_by", None)
    counted = record.ties and record.ties.blockers_counted
    record.ties = Ties(blockers_counted=counted) if counted and counted.open else None


def issue_changed(event: Event) -> Effect:
    remote = issues.read(event.connection, event.item("issue"))
    is_gone = event.line("action") in GOING
    if is_gone and not remote and (number := whole_number(event.payload, "issue", "number")):
        remote = issues.gone(event.connection, number)
    if remote is None:
        return ignored("It holds no issue that Dibs can read.")
    remote.record.deleted = is_gone
    return _in_words(remote, _store(event, remote, event.line("action")))


def dependency_changed(event: Event) -> Effect:
    connection = event.connection
    blocked, blocker = _own_issue(event, "blocked_issue"), _own_issue(event, "blocking_issue")
    if blocked is None:
        return ignored("The blocked issue is not in this repository.")
    if blocker:
        _store(event, blocker)
    origin = origin_of(connection, blocked.number)
    known = origin.remembered.get("blocked_by", []) if origin else []
    named = [k for k in known if not (blocker and number_in(connection, k) == blocker.number)]
    is_added, record = event.line("action").endswith("_added"), blocked.record
    record.fields["blocked_by"] = sorted(
        [*named, *[blocker.record.key] * is_added] if blocker else named
    )
    ties = record.ties = record.ties or Ties()
    counted = ties.blockers_counted or Tally(0, 0)
    unnamed = max(0, min(counted.open, counted.total - len(record.fields["blocked_by"])))
    is_elsewhere = is_added and not blocker and event.line("blocking_issue", "state") != "closed"
    ties.blockers_counted = Tally(max(unnamed, is_elsewhere), counted.total)
    return _in_words(blocked, _store(event, blocked, is_about_links=True))


def family_changed(event: Event) -> Effect:
    parent, child = _own_issue(event, "parent_issue"), _own_issue(event, "sub_issue")
    plans = []
    if parent and not origin_of(event.connection, parent.number):
        _store(event, parent)
        parent = _own_issue(event, "parent_issue")
    if parent and child:
        origin = origin_of(event.connection, child.number)
        above = number_in(event.connection, origin.remembered.get("parent", "")) if origin else 0
        if event.line("action").endswith("_added"):
            child.record.fields["parent"] = parent.record.key
        elif above == parent.number:
            child.record.fields["parent"] = ""
        plans.append((child, _store(event, child, is_about_links=True)))
    if parent:  # After its child, so that it is not held back for one that Dibs lacks.
        plans.append((parent, _store(event, parent, is_about_links=True)))
    if not plans:
        return ignored("The parent is not in this repository.")
    return _in_words(*next((each for each in plans if each[1].changes), plans[0]))


def comment_changed(event: Event) -> Effect:
    remote, item = _own_issue(event, "issue"), event.item("comment")
    comment = comments.read(item, remote.number) if remote else None
    if remote is None or comment is None:
        return ignored("It is Dibs' own comment, or is not on an issue.")
    issue = _store(event, remote).row
    if issue is None:
        return ignored(f"#{remote.number} was deleted, here or on GitHub.")
    if event.line("action") == "deleted":
        if comments.delete(event, comment.id):
            return Effect(f"Removed a comment from {issue.ref}.")
        return ignored(f"{issue.ref} does not have this comment.")
    may_write = people.may_write(event.connection, item, event.now)
    if may_write is None:
        return Effect(LEFT_TO_THE_SYNC)
    comment.may_write = may_write
    if comments.store(event, [comment], is_current=False):
        return Effect(f"Stored a comment on {issue.ref}.")
    return ignored(f"{issue.ref} has this comment, or later news of it.")


def _own_issue(event: Event, name: str) -> RemoteIssue | None:
    """An issue in the payload, unless it is another repository's."""
    item = event.item(name)
    key = github.key_in(line(item, "html_url", most=2_000))
    is_elsewhere = key and not number_in(event.connection, key)
    return None if is_elsewhere else issues.read(event.connection, item)


def _store(
    event: Event, remote: RemoteIssue, action: str = "", *, is_about_links: bool = False
) -> Plan:
    """Without an `action`, the issue only came along with other news."""
    connection, ties = event.connection, remote.record.ties or Ties()
    importer = EventImporter(
        event.actor,
        event.project,
        SOURCE,
        arrival=event,
        action=action,
        label=event.line("label", "name"),
        transferred_from=github.key_in(event.line("changes", "old_issue", "html_url")),
    )
    last = origin_of(connection, remote.number)
    is_tie = _is_tie(last, remote.record)
    if is_tie and not is_about_links:
        _doubt(remote.record, action)
    (plan,) = importer.take([remote])
    if plan.action == "created" and any(ties.children_counted or ()):
        early = origins(connection).filter(**{f"remembered__{AWAITED_PARENT}": remote.record.key})
        numbers = [number_in(connection, key) for key in early.values_list("key", flat=True)]
        RepositoryImporter.of(event).set_parent(numbers, remote.record.key)
    # The sync may have read this second already, and would not look at it again.
    if is_about_links or (is_tie and plan.to_remember != plan.before):
        rereading.ask(event, {remote.number: None})
    return plan


def _in_words(remote: RemoteIssue, plan: Plan) -> Effect:
    if plan.action == "skipped":
        return ignored(f"#{remote.number} was deleted, here or on GitHub.")
    if plan.stale and not plan.changes:
        return ignored(f"{plan.row.ref} has had newer news from GitHub.")
    if plan.action == "created":
        return Effect(f"Created {plan.row.ref}{', in the pool' * plan.row.any_agent}.")
    if plan.changes:
        return Effect(
            " ".join([f"Updated {plan.row.ref}: {', '.join(plan.changes)}.", *plan.warnings])
        )
    return ignored(" ".join(plan.warnings) or f"{plan.row.ref} is up to date.")
