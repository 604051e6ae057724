"""An imported issue's parent, its original, and the work during which it was found."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from intake.imports.link_batches import Batch, LinkBatches
from intake.imports.plans import AWAITED_PARENT, RELATIONS, Plan
from intake.models import CaseOrigin
from intake.readers.problems import quoted
from intake.readers.records import IssueRecord
from tracker.links import Relation
from tracker.lookups import visible_projects
from tracker.models import Assignment, Case, Issue
from tracker.models.common import ANY_AGENT


class RelativeLinker:
    def __init__(self, batches: LinkBatches) -> None:
        self._batches = batches
        self._pooled: set[str] = set()
        self._missing: set[str] = set()
        self.parents: dict[str, str] = {}
        """Those that were linked, by key."""
        self.pooled_with_parent: list[str] = []

    def note(self, plan: Plan) -> None:
        if plan.to_remember.get("assignee_once_linked") == ANY_AGENT:
            self._pooled.add(plan.record.key)

    def store(self, records: list[IssueRecord]) -> list[Plan]:
        """Link one batch, parents first. Unless this is a dry run, call it in a transaction."""
        batch = self._batches.open(records, RELATIONS)
        links, ids = batch.links, batch.ids
        others = Issue.objects.filter(pk__in=ids.values()).only("ref", "any_agent").in_bulk()
        # In the order in which the tracker will check them again.
        parents = list(self._changes(batch, "parent", links.parents))
        for plan, _ in parents:
            links.try_parent(ids[plan.record.key], None)
        for plan, key in parents:
            self._set(plan, "parent", key, ids, links.try_parent)
        for plan in batch.plans:
            if key := plan.to_remember.get("parent", ""):
                self.parents[plan.record.key] = key
                parent = others.get(ids.get(key))
                if key in self._pooled or (parent and parent.any_agent):
                    self._pool_with_parent(plan)
        originals = self._changes(batch, "duplicate_of", links.originals)
        for plan, key in list(originals):
            if not key or not plan.row or plan.row.status == Issue.Status.CANCELLED:
                self._set(plan, "duplicate_of", key, ids, links.try_duplicate)
        for plan in batch.plans:
            self._set_discovery(plan, ids, others)
        self._batches.save(batch.plans)
        return batch.plans

    def _changes(self, batch: Batch, name: str, stored: Relation) -> Iterator[tuple[Plan, str]]:
        """Where the source changed this link and nobody did in Dibs; with its new key."""
        for plan in batch.plans:
            before = plan.before.get(name, "")
            key = self._known(plan, name, batch.ids)
            if key == before:
                continue
            old, new = ([batch.ids[k]] if k in batch.ids else [] for k in (before, key))
            current = list(stored[batch.ids[plan.record.key]])
            if current == old != new:
                yield plan, key
                continue
            plan.to_remember[name] = key
            if current != new:
                plan.warnings.append(f"{plan.row} keeps its {name}, changed in Dibs too.")

    def _known(self, plan: Plan, name: str, ids: dict[str, int]) -> str:
        before = plan.before.get(name, "")
        key: str = plan.record.fields.get(name, before)
        if name == "parent" and name in plan.record.fields:
            plan.to_remember.pop(AWAITED_PARENT, None)
        if not key or key == before or key in ids:
            return key
        if name == "parent":
            plan.to_remember[AWAITED_PARENT] = key
            if key not in self._missing:
                plan.warnings.append(f"The parent {quoted(key)} is not in the file or project.")
            self._missing.add(key)
        return ""

    def _set(
        self,
        plan: Plan,
        name: str,
        key: str,
        ids: dict[str, int],
        attempt: Callable[[int, int | None], str],
    ) -> None:
        own, other = ids[plan.record.key], ids.get(key)
        plan.to_remember[name] = key
        if problem := attempt(own, other):
            why = "it makes a cycle." if "cycle" in problem else problem
            plan.warnings.append(f"The {name} {quoted(key)} was left out: {why}")
            plan.to_remember[name], other = "", None
            attempt(own, None)
        if other or plan.before.get(name):
            plan.action, plan.changes[name] = "updated", other

    def _pool_with_parent(self, plan: Plan) -> None:
        """As for a child that is filed in Dibs. An export's children come as they were."""
        record, importer = plan.record, self._batches.importer
        is_new = record.key in self._batches.created and importer.format != "dibs"
        is_new &= importer.pools_children
        is_free = not (record.taken or record.fields.get("assignee") or plan.before.get("pooled"))
        if is_new and is_free and plan.row and plan.row.status == Issue.Status.OPEN:
            plan.to_remember |= {"assignee_once_linked": ANY_AGENT, "pooled": True}
            self._pooled.add(record.key)
            self.pooled_with_parent.append(record.key)

    def _test_work(self, ref: str) -> str:
        """In an export, a case that came before it; or a case or an assignment that is here."""
        importer = self._batches.importer
        if importer.format != "dibs" or not (kind := re.search(r"-([TA])\d+$", ref)):
            return ""
        came = CaseOrigin.objects.filter(project=importer.project, source=importer.source, key=ref)
        model: Any = Case if kind[1] == "T" else Assignment
        here = model.objects.filter(project__in=visible_projects(importer.actor), ref=ref)
        return came.values_list("row__ref", flat=True).first() or (ref if here.exists() else "")

    def _set_discovery(self, plan: Plan, ids: dict[str, int], others: dict[Any, Issue]) -> None:
        before = plan.before.get("discovered_from", "")
        key = self._known(plan, "discovered_from", ids)
        found_in_a_test = not key and self._test_work(plan.record.fields.get("discovered_from", ""))
        key = plan.record.fields["discovered_from"] if found_in_a_test else key
        if key == before or key == plan.record.key:
            return
        plan.to_remember["discovered_from"] = key
        ref = found_in_a_test or str(others.get(ids.get(key), key))
        if plan.row and plan.row.discovered_from != ref:
            plan.action, plan.changes["discovered_from"] = "updated", ref
