"""An issue event is a second import of one issue."""

from dataclasses import dataclass
from typing import Any

from intake.github.event import Effect, Event, ignored
from intake.github.merges import take_early_merge
from intake.imports.issues import IssueImporter
from intake.imports.linking import Linker
from intake.imports.plans import Plan
from intake.readers import github, vocabulary
from intake.readers.problems import BadRecord
from intake.readers.records import IssueRecord


@dataclass(kw_only=True)
class EventImporter(IssueImporter):
    event: Event

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        """An issue that was imported without its repository is taken to be from this one.

        One that was transferred here, or whose repository was renamed, had another key.
        """
        (record,) = records
        bare = record.key[record.key.rindex("#") :]
        keys = [
            record.key,
            bare,
            github.key_in(self.event.line("changes", "old_issue", "html_url")),
        ]
        found = self.origins_by_key(keys)
        origin = next((found[key] for key in keys if key in found), None)
        if not origin and record.fixed_id and self.event.line("action") != "opened":
            same_number = self.origins().filter(key__endswith=bare)
            origin = same_number.filter(remembered__fixed_id=record.fixed_id).first()
        return {record.key: origin} if origin else {}

    def is_stale(self, plan: Plan) -> bool:
        at, last = plan.record.updated_at, plan.origin and plan.origin.source_updated_at
        return bool(at and last and at < last and not plan.record.deleted)

    def wanted(self, plan: Plan) -> dict[str, Any]:
        wanted = super().wanted(plan)
        is_tie = plan.origin and plan.origin.source_updated_at == plan.record.updated_at
        return self._only_its_own_change(wanted, plan.before) if is_tie else wanted

    def _only_its_own_change(
        self, wanted: dict[str, Any], before: dict[str, Any]
    ) -> dict[str, Any]:
        """GitHub's clock counts seconds. Within one, an event may be older than what is stored,
        and is believed only about the thing that it reports."""
        action = self.event.line("action")
        if action in ("labeled", "unlabeled"):
            label, listed = self.event.line("label", "name"), wanted.get("labels", [])
            if action == "labeled":
                labels = list(dict.fromkeys([*before.get("labels", []), *listed]))
            elif label and label not in listed:
                labels = [other for other in before.get("labels", []) if other != label]
            else:
                labels = listed
            kind = vocabulary.kind_from_labels(labels)
            derived = {"labels": labels, "priority": vocabulary.priority_from_labels(labels)}
            return derived | ({"kind": kind} if kind else {})
        names = {
            "edited": ("title", "description"),
            **dict.fromkeys(("closed", "reopened", "deleted", "transferred"), ("status",)),
            **dict.fromkeys(("milestoned", "demilestoned"), ("due_at",)),
            "typed": ("kind",),
        }
        return {name: wanted[name] for name in names.get(action, ()) if name in wanted}

    def amend(self, plan: Plan) -> None:
        super().amend(plan)
        if plan.action == "skipped":
            return
        if plan.action == "created":
            self._apply_early_merge(plan)
        if updated_at := plan.record.updated_at:
            self._yield_to_a_later_merge(plan, updated_at.timestamp())
            if self.event.line("action") == "reopened":
                self._note_reopening(plan, updated_at.timestamp())
        if plan.stale and not plan.changes:
            return
        labels = {label.casefold() for label in plan.to_remember.get("labels", ())}
        if self.event.connection.pool_label.casefold() in labels:
            if not plan.to_remember.get("pooled_by_label"):
                self.add_to_pool(plan, "pooled_by_label")
        elif plan.to_remember.pop("pooled_by_label", False) and plan.row.any_agent:
            plan.changes["assignee"] = ""

    def _apply_early_merge(self, plan: Plan) -> None:
        merged_at = take_early_merge(self.event, plan.record.key)
        created_at = plan.record.created_at
        if merged_at is None or (created_at and created_at.timestamp() > merged_at):
            return
        plan.to_remember["merged_at"] = merged_at
        was_reopened = self.event.line("issue", "state_reason") == "reopened"
        if plan.changes.get("status", "open") == "open" and not was_reopened:
            plan.changes["status"] = "done"

    def _yield_to_a_later_merge(self, plan: Plan, at: float) -> None:
        if plan.changes.get("status") == "open" and at < plan.to_remember.get("merged_at", at):
            plan.changes["status"] = "done"
            if plan.row and plan.row.status == "done":
                del plan.changes["status"]

    def _note_reopening(self, plan: Plan, at: float) -> None:
        """It undoes an earlier merge, even if news that the merge closed it is late or lost."""
        plan.to_remember["reopened_at"] = max(at, plan.to_remember.get("reopened_at", at))
        if at > plan.to_remember.get("merged_at", at):
            del plan.to_remember["merged_at"]
            status = plan.changes.get("status") or (plan.row and plan.row.status)
            if status == "done" and plan.to_remember.get("status", "open") == "open":
                plan.changes["status"] = "open"


def _store(importer: EventImporter, record: IssueRecord) -> Plan:
    (plan,) = importer.store([record])
    linker = Linker(importer)
    linker.note(plan)
    for store, keys in linker.passes():
        for linked in store([record]) if keys else ():
            plan.row, plan.changes = linked.row, plan.changes | linked.changes
            plan.warnings += linked.warnings
    return plan


def issue_changed(event: Event) -> Effect:
    item, number = event.payload.get("issue"), event.line("issue", "number")
    if not (isinstance(item, dict) and number.isascii() and number.isdigit() and len(number) < 13):
        return ignored("It holds no issue.")
    try:
        record = github.read(item, event.values())
    except BadRecord:
        return ignored("Its issue cannot be read.")
    if not isinstance(record, IssueRecord):
        return ignored("It is about a pull request.")
    record.key = github.issue_key(event.connection.repository, int(number))
    record.deleted = event.line("action") in ("deleted", "transferred")
    importer = EventImporter(event.actor, event.connection.project, "github", event=event)
    if not record.fields.get("parent"):  # Not every event names it.
        record.fields.pop("parent", None)
    plan = _store(importer, record)
    if plan.action == "skipped":
        return ignored(f"#{number} was deleted, here or on GitHub.")
    if plan.stale and not plan.changes:
        return ignored(f"{plan.row.ref} has had newer news from GitHub.")
    if plan.action == "created":
        return Effect(f"Created {plan.row.ref}{', in the pool' * plan.row.any_agent}.")
    if plan.changes:
        return Effect(
            " ".join([f"Updated {plan.row.ref}: {', '.join(plan.changes)}.", *plan.warnings])
        )
    return ignored(" ".join(plan.warnings) or f"{plan.row.ref} is up to date.")
