"""Blockers, which merge as labels do, and the assignees that waited for them."""

from intake.imports.link_batches import Batch, LinkBatches
from intake.imports.plans import Plan
from intake.imports.what_may_change import merge_lists, skip_held_work
from intake.readers.problems import quoted
from intake.readers.records import IssueRecord
from tracker.models import Issue


class BlockerLinker:
    def __init__(self, batches: LinkBatches, closing: set[tuple[str, str]]) -> None:
        self._batches, self._closing = batches, closing

    def store(self, records: list[IssueRecord]) -> list[Plan]:
        """Link one batch. Unless this is a dry run, call it in a transaction."""
        importer = self._batches.importer
        batch = self._batches.open(records, ["blocked_by"])
        for plan in batch.plans:
            name = plan.to_remember.pop("assignee_once_linked", None)
            if name and plan.row and not plan.row.assignee and importer.is_assignable(name):
                plan.action, plan.changes["assignee"] = "updated", name
        # An agent may have taken one since its other fields were stored.
        skip_held_work(importer.actor, importer.project, Issue, batch.plans)
        free = [plan for plan in batch.plans if plan.action != "skipped"]
        for plan in free:
            if "blocked_by" in plan.record.fields and not importer.is_stale(plan):
                self._link(plan, batch)
        self._batches.save(free)
        return batch.plans

    def _link(self, plan: Plan, batch: Batch) -> None:
        links, own = batch.links, batch.ids[plan.record.key]

        def id_of(key: str) -> int:
            """To wait for a duplicate is to wait for its original."""
            return next(iter(links.originals[batch.ids[key]]), batch.ids[key])

        before, current = plan.before.get("blocked_by", []), list(links.blockers[own])
        linked = plan.to_remember["blocked_by"] = []
        for key in plan.record.fields["blocked_by"]:
            if key in before:
                linked.append(key)
            elif key not in batch.ids:
                plan.warnings.append(f"The blocker {quoted(key)} is not in the file or project.")
            elif (plan.record.key, key) in self._closing or links.cycle_through(own, [id_of(key)]):
                plan.warnings.append(f"The blocker {quoted(key)} was left out: it makes a cycle.")
            else:
                linked.append(key)
        old, new = ([id_of(key) for key in keys if key in batch.ids] for keys in (before, linked))
        merged = list(dict.fromkeys(merge_lists(old, new, current)))
        if merged != current:
            links.change(own, merged)
            plan.action, plan.changes["blocked_by"] = "updated", merged
