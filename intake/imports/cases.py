"""Importing test cases."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from intake.imports.importer import Importer
from intake.imports.plans import Plan
from intake.models import CaseOrigin
from intake.readers.problems import quoted
from tracker import cases
from tracker.editing import Columns
from tracker.locks import lock_cases
from tracker.lookups import each_to_columns
from tracker.models import Case


class CaseImporter(Importer):
    model, origin_model = Case, CaseOrigin
    defaults = {
        **dict.fromkeys(("title", "steps", "priority", "spec", "feature", "reverify_cause"), ""),
        "status": "accepted",
        "automation": "manual",
    }

    def lock(self, ids: Collection[int]) -> list[Case]:
        return lock_cases(ids)

    def write(self, new: list[Columns], edits: dict[Case, Columns], now: datetime) -> list[Case]:
        asked = [columns.pop("assignments", ()) for columns in (*new, *edits.values())]
        created = cases.create_many(self.actor, self.project, new, now)
        requests = [
            request | {"case": case}
            for case, listed in zip((*created, *edits), asked, strict=True)
            for request in listed
        ]
        if requests:
            requests = each_to_columns(self.actor, self.project, requests)
            cases.assign_many(self.actor, self.project, requests, now, {c.pk for c in created})
        cases.update_many(self.actor, self.project, edits, now)  # Last, as it writes the feed.
        return created

    def match(self, records: list[Any]) -> list[Plan]:
        for record in records:
            if record.key in self.matches.own:
                # These change without the case's time, so an export of them may be out of date.
                record.fields.pop("reverify_cause", None)
                record.assignments = ()
        plans = super().match(records)
        wanted = {record.identity for record in records if record.identity}
        taken = self.project.cases.filter(identity__in=wanted).values_list("identity", flat=True)
        self._free_identities = wanted - set(taken)
        return plans

    def amend(self, plan: Plan) -> None:
        if plan.record.assignments and not plan.stale:
            self._add_new_assignments(plan)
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

    def _add_new_assignments(self, plan: Plan) -> None:
        """Each comes once, so one that was finished here does not open again."""
        known = set(plan.before.get("assignments", ()))
        for request in plan.record.assignments:
            name = f"{request.purpose} {request.assignee} {request.created_at}"
            if request.assignee and not self.is_assignable(request.assignee):
                who = quoted(request.assignee)
                plan.warnings.append(f"An assignment was left out: {who} is not in this workspace.")
            elif name not in known:
                known.add(name)
                given = {key: each for key, each in request._asdict().items() if each is not None}
                plan.changes.setdefault("assignments", []).append(given)
        plan.to_remember["assignments"] = sorted(known)
