"""Importing issues: what is special about their status and the pool."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import quote

from django.db.models import prefetch_related_objects

from intake.imports.identity import fuller_key
from intake.imports.importer import Importer
from intake.imports.on_hold import follow_on_hold, note_unseen_links
from intake.imports.plans import RELATIONS, Plan
from intake.imports.survey import Family
from intake.models import IssueOrigin
from intake.readers import limits
from intake.readers.problems import quoted
from intake.readers.records import KEYED_BY_TITLE, IssueRecord
from tracker import issues
from tracker.editing import Columns
from tracker.locks import lock_issues
from tracker.models import Issue
from tracker.models.common import ANY_AGENT, WITH_ASSIGNEE
from tracker.models.issues import LONGEST_CHAIN


@dataclass
class IssueImporter(Importer):
    family: Family = field(default_factory=Family)

    model, origin_model = Issue, IssueOrigin
    pools_children = True
    defaults = {
        **dict.fromkeys(("title", "description", "priority", "feature", "assignee"), ""),
        **dict.fromkeys(("repro_command", "repro_steps", "source_url"), ""),
        "kind": "bug",
        "status": "open",
        "labels": [],
        "repro_links": [],
        "due_at": None,
    }

    def match(self, records: list[Any]) -> list[Plan]:
        plans = super().match(records)
        note_unseen_links(plans, self.family, self.origins_by_key)
        return plans

    def lock(self, ids: Collection[int]) -> list[Issue]:
        return lock_issues(ids)

    def fetch(self, ids: Collection[int]) -> list[Issue]:
        rows = super().fetch(ids)
        assigned = [row for row in rows if row.assignee_agent_id or row.assignee_member_id]
        prefetch_related_objects(assigned, *WITH_ASSIGNEE)
        if self.matches.own:
            prefetch_related_objects(rows, "blocks__blocker", "parent", "duplicate_of")
        return rows

    def write(self, new: list[Columns], edits: dict[Issue, Columns], now: datetime) -> list[Issue]:
        issues.update_many(self.actor, edits, now)  # First, as creating writes the feed.
        return issues.create_many(self.actor, self.project, new, now, imported=True)

    def fields_of(self, row: Issue) -> dict[str, Any]:
        return super().fields_of(row) | {"assignee": row.assignee or ""}

    def as_exported(self, row: Issue) -> dict[str, Any]:
        links = {name: str(getattr(row, name) or "") for name in RELATIONS}
        return (
            self.fields_of(row)
            | links
            | {"blocked_by": sorted(row.blocked_by), "on_hold": row.on_hold}
        )

    def wanted(self, plan: Plan) -> dict[str, Any]:
        record, wanted = plan.record, super().wanted(plan)
        if record.deleted:
            return {"status": "cancelled"} if plan.row and not plan.row.is_closed else {}
        if url := record.url or self._link_from_id(record):
            wanted["source_url"] = url
        if record.outcome_unknown and plan.before.get("status") == "cancelled":
            del wanted["status"]
        self._put_stated_before_inferred(plan, wanted)
        if wanted.get("assignee") and not self.is_assignable(wanted["assignee"]):
            name = quoted(wanted.pop("assignee"))
            plan.warnings.append(f"The assignee {name} is not in this workspace.")
        return wanted

    def _put_stated_before_inferred(self, plan: Plan, wanted: dict[str, Any]) -> None:
        """An export with fewer columns must not overrule a fuller one with its guesses."""
        guessed = set(plan.to_remember.pop("inferred", ()))
        for name in plan.record.inferred:
            if name in plan.before and name not in guessed:
                wanted.pop(name, None)
        if guessed := (guessed - wanted.keys()) | (wanted.keys() & plan.record.inferred):
            plan.to_remember["inferred"] = sorted(guessed)

    def _link_from_id(self, record: IssueRecord) -> str:
        prefix = self.options.link_prefix
        if not prefix or record.key.startswith(KEYED_BY_TITLE):
            return ""
        # A prefix may end in a path, a query's value or a fragment.
        joint = "" if prefix.endswith(("/", "=", "#", "-")) else "/"
        url = prefix + joint + quote(record.key.removeprefix("#"), safe="")
        return url if len(url) <= limits.URL_CHARS else ""

    def amend(self, plan: Plan) -> None:
        if plan.record.deleted and plan.action == "created":
            # Remembered without a row, so that older news of it creates nothing.
            plan.action, plan.to_remember = "skipped", {"status": "cancelled"}
            plan.left_out = "It was deleted at its source."
            return
        if plan.record.not_work and plan.action == "created":
            plan.action, plan.to_remember, plan.left_out = "skipped", {}, plan.record.not_work
            return
        if not plan.stale:
            follow_on_hold(plan, self.format, is_own=plan.record.key in self.matches.own)
        if plan.action == "created":
            plan.changes |= _first_columns(plan)
        if self.options.pool and not plan.record.taken and not plan.to_remember.get("pooled"):
            self._add_to_pool(plan)
        # Until its links are made an agent could claim it, so the assignee waits for them.
        is_first = plan.changes.get("assignee") and not (plan.row and plan.row.assignee)
        if is_first and self._needs_linking(plan):
            plan.to_remember["assignee_once_linked"] = plan.changes["assignee"]
            if not self.options.dry_run:
                del plan.changes["assignee"]

    def _needs_linking(self, plan: Plan) -> bool:
        return (
            plan.record.key in self.family.children or plan.needs_relatives or plan.needs_blockers
        )

    def remember(self, plans: list[Plan]) -> None:
        """Search finds an issue by the id that its source has for it today."""
        renamed = []
        for plan in (p for p in plans if p.origin and p.row and self.format != "dibs"):
            key = fuller_key(plan.record.key, plan.origin.key)
            may_be_new = key != plan.origin.key or plan.record.key in self.matches.origins
            is_id = not key.startswith(KEYED_BY_TITLE)
            if may_be_new and is_id and key not in (plan.row.source_id, plan.row.ref):
                plan.row.source_id = key
                renamed.append(plan.row)
        issues.save_source_ids(renamed)
        super().remember(plans)

    def keys_by_fixed_id(self) -> dict[str, str]:
        """Of earlier imports, for Jira, which may name a parent only by its inner id."""
        origins = self.origins().values_list("key", "remembered") if self.format == "jira" else []
        return {
            remembered["fixed_id"]: key for key, remembered in origins if "fixed_id" in remembered
        }

    def _add_to_pool(self, plan: Plan) -> None:
        """The mark keeps an issue that someone takes out of the pool from being put back."""
        fields = (self.fields_of(plan.row) if plan.row else self.defaults) | plan.changes
        if fields["status"] == "open" and fields["assignee"] in ("", ANY_AGENT):
            plan.to_remember["pooled"] = True
            if not fields["assignee"]:
                plan.changes["assignee"] = ANY_AGENT


def _first_columns(plan: Plan) -> Columns:
    """What an issue is given once, when it is created."""
    record = plan.record
    own_id = "" if record.key.startswith(KEYED_BY_TITLE) else record.key
    columns: Columns = {"source_id": own_id if record.source_id is None else record.source_id}
    # Whoever took the hold out of the file has let the chain go on.
    is_lifted = record.place_in_chain > LONGEST_CHAIN and not plan.changes.get("on_hold")
    if record.place_in_chain and not is_lifted:
        columns["place_in_chain"] = record.place_in_chain
    return columns | dict(record.handed_in or {})
