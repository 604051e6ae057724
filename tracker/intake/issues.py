"""Importing issues: what is special about their status, the pool, and GitHub's numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast
from urllib.parse import quote

from operations.refusal import Refusal
from tracker.intake import merging
from tracker.intake.importer import Importer
from tracker.intake.links import needs_linking
from tracker.intake.plans import Plan
from tracker.intake.writers import IssueWriter
from tracker.models import IssueOrigin
from tracker.models.common import ANY_AGENT
from tracker.readers import limits
from tracker.readers.problems import quoted
from tracker.readers.records import KEYED_BY_TITLE, IssueRecord

MOST_REPOSITORIES = 20


@dataclass
class IssueImporter(Importer):
    pool: bool = False
    link_prefix: str = ""

    writer_class = IssueWriter
    defaults = {
        **dict.fromkeys(("title", "description", "priority", "feature", "assignee"), ""),
        **dict.fromkeys(("repro_command", "repro_steps", "source_url"), ""),
        "kind": "bug",
        "status": "open",
        "labels": [],
        "repro_links": [],
        "due_at": None,
    }

    def fields_of(self, row: Any) -> dict[str, Any]:
        return super().fields_of(row) | {"assignee": row.assignee or ""}

    def as_exported(self, row: Any) -> dict[str, Any]:
        return self.fields_of(row) | {"blocked_by": sorted(row.blocked_by)}

    def wanted(self, plan: Plan) -> dict[str, Any]:
        record, wanted = plan.record, super().wanted(plan)
        if record.deleted:
            return {"status": "cancelled"} if plan.row and not plan.row.is_closed else {}
        if url := record.url or self._link_from_id(record):
            wanted["source_url"] = url
        if record.outcome_unknown and plan.before.get("status") == "cancelled":
            del wanted["status"]
        self._put_stated_before_inferred(plan, wanted)
        if wanted.get("assignee"):
            try:
                cast(IssueWriter, self.writer).assignee_columns(wanted["assignee"])
            except Refusal:
                name = quoted(wanted.pop("assignee"))
                plan.warnings.append(f"The assignee {name} is not in this workspace.")
        return wanted

    def _put_stated_before_inferred(self, plan: Plan, wanted: dict[str, Any]) -> None:
        """An export with fewer columns must not overrule a fuller one with its guesses."""
        guessed = set(plan.said.pop("inferred", ()))
        for name in plan.record.inferred:
            if name in plan.before and name not in guessed:
                wanted.pop(name, None)
        if guessed := (guessed - wanted.keys()) | (wanted.keys() & plan.record.inferred):
            plan.said["inferred"] = sorted(guessed)

    def _link_from_id(self, record: IssueRecord) -> str:
        if not self.link_prefix or record.key.startswith(KEYED_BY_TITLE):
            return ""
        # A prefix may end in a path, a query's value or a fragment.
        joint = "" if self.link_prefix.endswith(("/", "=", "#", "-")) else "/"
        url = self.link_prefix + joint + quote(record.key.removeprefix("#"), safe="")
        return url if len(url) <= limits.URL_CHARS else ""

    def amend(self, plan: Plan) -> None:
        if plan.record.deleted and plan.action == "created":
            # Remembered without a row, so that older news of it creates nothing.
            plan.action, plan.said = "skipped", {"status": "cancelled"}
            return
        if self.pool and not plan.record.taken and not plan.said.get("pooled"):
            self.add_to_pool(plan, "pooled")
        # Until its blockers are linked an agent could claim it, so the assignee waits for them.
        if plan.changes.get("assignee") and needs_linking(plan) and not self.dry_run:
            plan.said["assignee_once_linked"] = plan.changes.pop("assignee")

    def may_end_a_hold(self, plan: Plan) -> bool:
        assignee = plan.changes.get("assignee", plan.said.get("assignee_once_linked", ANY_AGENT))
        return "status" in plan.changes or assignee != ANY_AGENT

    def add_to_pool(self, plan: Plan, mark: str) -> None:
        """The mark keeps an issue that someone takes out of the pool from being put back."""
        fields = (self.fields_of(plan.row) if plan.row else self.defaults) | plan.changes
        if fields["status"] == "open" and fields["assignee"] in ("", ANY_AGENT):
            plan.said[mark] = True
            if not fields["assignee"]:
                plan.changes["assignee"] = ANY_AGENT

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        origins = super().find_origins(records)
        if self.format == "github":
            keys = {record.key for record in records}
            others = self._under_other_keys([r for r in records if r.key not in origins])
            origins |= {key: origin for key, origin in others.items() if origin.key not in keys}
        return origins

    def _under_other_keys(self, records: list[IssueRecord]) -> dict[str, IssueOrigin]:
        """`gh` may leave the repository out, so "#12" may or may not be "acme/shop#12".

        They are the same when most of the issues that share a number also share a title.
        """
        pairs = {
            f"{other}#{number}": (record, (repository, other))
            for record in records
            if "#" in record.key
            for repository, _, number in [record.key.rpartition("#")]
            for other in self._repositories
            if bool(other) != bool(repository)
        }
        origins = self.origins_by_key(list(pairs))
        votes: Counter[tuple[str, str]] = Counter()
        for key, origin in origins.items():
            record, repositories = pairs[key]
            votes[repositories] += 1 if self.is_same_issue(record, origin) else -1
        return {pairs[key][0].key: row for key, row in origins.items() if votes[pairs[key][1]] >= 0}

    def is_same_issue(self, record: IssueRecord, origin: IssueOrigin) -> bool:
        return bool(origin.said.get("title") == merging.note(record.fields["title"]))

    @cached_property
    def _repositories(self) -> list[str]:
        """Those that earlier imports came from, with "" for files that did not say."""
        keys = self.origins().values_list("key", flat=True).iterator()
        found = Counter(key.rpartition("#")[0] for key in keys if "#" in key)
        return [repository for repository, _ in found.most_common(MOST_REPOSITORIES)]
