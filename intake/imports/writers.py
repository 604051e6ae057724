"""Carrying out a batch of plans: the bulk forms of creating and changing issues and cases."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from django.db.models import prefetch_related_objects
from django.utils import timezone

from intake.imports.plans import Plan
from intake.models import CaseOrigin, IssueOrigin
from operations.bulk import insert_rows, update_rows
from tracker import feed, issues
from tracker.locks import lock_cases, lock_issues
from tracker.lookups import assignee_fields
from tracker.models import Case, Change, Counter, Feature, Issue, Project
from tracker.models.common import WITH_ASSIGNEE
from tracker.numbering import take_refs
from tracker.reconciling import reconcile
from workspaces import log
from workspaces.actors import Actor


@dataclass
class Writer(ABC):
    actor: Actor
    project: Project
    source: str
    _features: dict[str, Feature] = field(default_factory=dict)

    model: ClassVar[Any]
    origin_model: ClassVar[Any]
    counter: ClassVar[str]

    @abstractmethod
    def fetch(self, ids: Collection[int], *, lock: bool) -> dict[int, Any]: ...

    @abstractmethod
    def tell(self, created: list[Plan], updated: list[Plan], now: datetime) -> None:
        """Pass on all that follows from the rows that were written."""

    def columns(self, plan: Plan) -> dict[str, Any]:
        columns = dict(plan.changes)
        if "feature" in columns:
            columns["feature"] = self._features.get(columns["feature"])
        return columns

    def write(self, plans: list[Plan]) -> None:
        now = timezone.now()
        created = [plan for plan in plans if plan.action == "created"]
        updated = [plan for plan in plans if plan.action == "updated"]
        self._name_features({plan.changes.get("feature", "") for plan in created + updated} - {""})
        self._create(created, now)
        self._update(updated, now)
        self.remember([plan for plan in plans if plan.row or plan.to_remember])
        if created or updated:
            self.tell(created, updated, now)

    def remember(self, plans: list[Plan]) -> None:
        new: list[Any] = []
        changed: list[Any] = []
        for plan in plans:
            origin = plan.origin or self.origin_model(
                project_id=self.project.pk, source=self.source
            )
            said_at = max(
                filter(None, (origin.source_updated_at, plan.record.updated_at)), default=None
            )
            # Of two keys for one GitHub issue, the longer names the repository.
            key = max(origin.key, plan.record.key, key=len)
            state = (key, plan.row and plan.row.pk, plan.to_remember, said_at)
            if state != (origin.key, origin.row_id, origin.remembered, origin.source_updated_at):
                origin.key, origin.row_id, origin.remembered, origin.source_updated_at = state
                (changed if plan.origin else new).append(origin)
        insert_rows(new)
        update_rows(changed, ["key", "row_id", "remembered", "source_updated_at"])

    def _name_features(self, names: set[str]) -> None:
        new = [Feature(project=self.project, name=name) for name in sorted(names)]
        Feature.objects.bulk_create(new, ignore_conflicts=True)
        self._features = {row.name: row for row in self.project.features.filter(name__in=names)}

    def _create(self, plans: list[Plan], now: datetime) -> None:
        refs = take_refs(self.project, self.counter, len(plans)) if plans else []
        for plan, ref in zip(plans, refs, strict=True):
            created_at = plan.record.created_at or plan.record.updated_at or now
            plan.row = self.model(
                workspace_id=self.project.workspace_id,
                project_id=self.project.pk,
                ref=ref,
                created_at=created_at,
                updated_at=plan.record.updated_at or created_at,
                **self.columns(plan),
            )
        insert_rows([plan.row for plan in plans])

    def _update(self, plans: list[Plan], now: datetime) -> None:
        names = set()
        for plan in plans:
            plan.old_status = plan.row.status
            for name, value in (self.columns(plan) | {"updated_at": now}).items():
                setattr(plan.row, name, value)
                names.add(name)
        update_rows([plan.row for plan in plans], sorted(names))


@dataclass
class IssueWriter(Writer):
    model, origin_model, counter = Issue, IssueOrigin, Counter.Kind.ISSUE

    _assignees: dict[str, dict[str, Any]] = field(default_factory=dict)

    def assignee_columns(self, assignee: str) -> dict[str, Any]:
        if assignee not in self._assignees:
            self._assignees[assignee] = assignee_fields(self.actor, assignee)
        return self._assignees[assignee]

    def fetch(self, ids: Collection[int], *, lock: bool) -> dict[int, Any]:
        rows = lock_issues(ids) if lock else list(Issue.objects.filter(pk__in=ids))
        prefetch_related_objects([row for row in rows if row.feature_id], "feature")
        assigned = [row for row in rows if row.assignee_agent_id or row.assignee_member_id]
        prefetch_related_objects(assigned, *WITH_ASSIGNEE)
        if self.source.startswith("dibs"):
            prefetch_related_objects(rows, "blocks__blocker")
        return {row.pk: row for row in rows}

    def columns(self, plan: Plan) -> dict[str, Any]:
        columns = super().columns(plan)
        if "assignee" in columns:
            columns |= self.assignee_columns(columns.pop("assignee"))
        return columns

    def tell(self, created: list[Plan], updated: list[Plan], now: datetime) -> None:
        moved = [plan for plan in updated if plan.row.status != plan.old_status]
        for plan in moved:
            change = {"old": plan.old_status, "new": plan.row.status, "title": plan.row.title}
            log.record(self.actor, "issue.status_changed", plan.row.ref, now, **change)
        issues.flag_cases_of_fixed_bugs([p.row.pk for p in moved if p.row.status == "done"])
        # A new issue that is not for agents has no task and no claim, so nobody needs to hear.
        news = [plan for plan in created if plan.row.is_for_agents] + updated
        reconcile(self.actor, now, issues=[plan.row.pk for plan in news])
        bugs = [plan.row for plan in created if plan.row.kind == "bug" and not plan.row.is_closed]
        entries = [feed.Entry(Change.Kind.NEW_BUG, bug.ref, bug.title) for bug in bugs]
        feed.publish(self.actor, self.project, entries, now)


class CaseWriter(Writer):
    model, origin_model, counter = Case, CaseOrigin, Counter.Kind.CASE

    def fetch(self, ids: Collection[int], *, lock: bool) -> dict[int, Any]:
        rows = lock_cases(ids) if lock else list(Case.objects.filter(pk__in=ids))
        prefetch_related_objects([row for row in rows if row.feature_id], "feature")
        return {row.pk: row for row in rows}

    def columns(self, plan: Plan) -> dict[str, Any]:
        columns = super().columns(plan)
        if plan.action == "updated" and "steps" in columns:
            columns["reverify_cause"] = Case.Reverify.STEPS_EDITED
        return columns

    def tell(self, created: list[Plan], updated: list[Plan], now: datetime) -> None:
        reconcile(self.actor, now, cases=[plan.row.pk for plan in created + updated])
        entries = [
            feed.Entry(
                Change.Kind.CASE_EDITED,
                plan.row.ref,
                f"Edited {', '.join(plan.changes)}: {plan.row.title}",
            )
            for plan in updated
        ]
        feed.publish(self.actor, self.project, entries, now)
