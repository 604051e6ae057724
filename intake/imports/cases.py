"""Importing test cases."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from intake.imports.importer import Importer
from intake.imports.plans import Plan
from intake.models import CaseOrigin
from tracker import cases
from tracker.editing import Columns
from tracker.locks import lock_cases
from tracker.models import Case


class CaseImporter(Importer):
    model, origin_model = Case, CaseOrigin
    defaults = {
        **dict.fromkeys(("title", "steps", "priority", "spec", "feature"), ""),
        "status": "accepted",
        "automation": "manual",
    }

    def lock(self, ids: Collection[int]) -> list[Case]:
        return lock_cases(ids)

    def write(self, new: list[Columns], edits: dict[Case, Columns], now: datetime) -> list[Case]:
        created = cases.create_many(self.actor, self.project, new, now)
        cases.update_many(self.actor, self.project, edits, now)  # Last, as it writes the feed.
        return created

    def match(self, records: list[Any]) -> list[Plan]:
        plans = super().match(records)
        wanted = {record.identity for record in records if record.identity}
        taken = self.project.cases.filter(identity__in=wanted).values_list("identity", flat=True)
        self._free_identities = wanted - set(taken)
        return plans

    def amend(self, plan: Plan) -> None:
        if plan.action != "created":
            return
        if plan.changes.get("spec"):
            plan.changes.setdefault("automation", "automated")
        # With its identity an exported case goes on receiving its test's results.
        if plan.record.identity in self._free_identities:
            self._free_identities.remove(plan.record.identity)
            plan.changes["identity"] = plan.record.identity
        elif plan.record.identity:
            plan.action, plan.to_remember = "skipped", {}
            plan.warnings.append("Skipped, because this test already has a case.")
