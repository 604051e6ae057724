"""Blockers, linked once every issue of the file exists. They merge as labels do."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from django.utils import timezone

from intake.imports.importer import Importer
from intake.imports.plans import Plan
from intake.readers.problems import quoted
from intake.readers.records import IssueRecord
from operations.refusal import Refusal
from tracker import blockers
from tracker.locks import lock_issues
from tracker.lookups import assignee_fields, visible_projects
from tracker.models import Block, Issue
from tracker.reconciling import reconcile

Graph = dict[str, list[str]]


def needs_linking(plan: Plan) -> bool:
    if plan.action == "skipped":
        return False
    linked = plan.before.get("blocked_by", [])
    changed = not plan.stale and plan.record.fields.get("blocked_by", linked) != linked
    return changed or "assignee_once_linked" in plan.before


def blockers_first(graph: Graph) -> tuple[list[str], set[tuple[str, str]]]:
    """The keys, each after its blockers, and the links that would each close a cycle."""
    finished: dict[str, None] = {}
    closing = set()
    for start in graph:
        path = {} if start in finished else {start: iter(graph[start])}
        while path:
            key = next(reversed(path))
            blocker = next(path[key], None)
            if blocker is None:
                finished[path.popitem()[0]] = None
            elif blocker in path:
                closing.add((key, blocker))
            elif blocker in graph and blocker not in finished:
                path[blocker] = iter(graph[blocker])
    return list(finished), closing


class Linker:
    def __init__(self, importer: Importer, graph: Graph, created: Collection[str]) -> None:
        self._importer = importer
        self._created = created
        self.order, self._closing = blockers_first(graph)

    def store(self, records: list[IssueRecord]) -> list[Plan]:
        """Link one batch, taken in `order`. Unless this is a dry run, call it in a transaction."""
        importer = self._importer
        plans = importer.match(records)
        ids = self._find(plans)
        own = [plan.row.pk for plan in plans if plan.row]
        if not importer.dry_run:
            alive = {row.pk for row in lock_issues({*own, *ids.values()}, linking=True)}
            ids = {key: pk for key, pk in ids.items() if pk in alive}
        self._linked = defaultdict(set)
        for issue, blocker in Block.objects.filter(issue__in=own).values_list("issue", "blocker"):
            self._linked[issue].add(blocker)
        self._awaited = set(Block.objects.filter(blocker__in=own).values_list("blocker", flat=True))
        self._unsaved: list[Block] = []
        self._touched: set[int] = set()
        for plan in plans:
            self._link(plan, ids)
        # An agent may have taken one since its other fields were stored.
        importer.leave_held_work([p for p in plans if p.row and importer.may_end_a_hold(p)])
        if not importer.dry_run:
            self._save([plan for plan in plans if plan.row and plan.action != "skipped"])
        return plans

    def _find(self, plans: list[Plan]) -> dict[str, int]:
        importer = self._importer
        keys = {key for plan in plans for key in plan.record.fields.get("blocked_by", ())}
        keys |= {key for plan in plans for key in plan.before.get("blocked_by", ())}
        ids = {key: o.row_id for key, o in importer.origins_by_key(keys).items() if o.row_id}
        if importer.format in ("dibs", "csv", "json"):
            rows = Issue.objects.filter(
                workspace=importer.actor.workspace,
                project__in=visible_projects(importer.actor),
                ref__in=keys - ids.keys(),
            )
            ids |= dict(rows.values_list("ref", "pk"))
        return ids

    def _link(self, plan: Plan, ids: dict[str, int]) -> None:
        before = plan.before.get("blocked_by", [])
        wanted = plan.record.fields.get("blocked_by", before)
        linked = []
        for key in wanted:
            if key in before:
                linked.append(key)
            elif key not in ids and key not in self._created:
                plan.warnings.append(f"The blocker {quoted(key)} is not in the file or project.")
            elif (plan.record.key, key) in self._closing or not self._add(plan, ids.get(key)):
                plan.warnings.append(f"The blocker {quoted(key)} was left out: it makes a cycle.")
            else:
                linked.append(key)
        for key in set(before) - set(wanted):
            if plan.row and ids.get(key) in self._linked[plan.row.pk]:
                self._note_change(plan, ids[key])
                if not self._importer.dry_run:
                    plan.row.blocks.filter(blocker=ids[key]).delete()
        plan.to_remember = plan.before | {"blocked_by": linked}

    def _add(self, plan: Plan, blocker: int | None) -> bool:
        """False if the link would make a cycle. In a dry run either end may not exist yet."""
        if not plan.row or blocker in self._linked[plan.row.pk]:
            return True
        # Only an issue that others wait for can close a cycle, and blockers come first.
        if blocker and (plan.row.pk in self._awaited or blocker == plan.row.pk):
            self._save_blocks()
            if blockers.cycle_through(plan.row.pk, [blocker]):
                return False
        self._note_change(plan, blocker)
        if blocker and not self._importer.dry_run:
            self._unsaved.append(Block(issue_id=plan.row.pk, blocker_id=blocker))
            self._linked[plan.row.pk].add(blocker)
            self._awaited.add(blocker)
        return True

    def _note_change(self, plan: Plan, blocker: int | None) -> None:
        plan.action, plan.changes = "updated", {"blocked_by": True}
        self._touched |= {plan.row.pk, blocker or plan.row.pk}

    def _save_blocks(self) -> None:
        Block.objects.bulk_create(self._unsaved)
        self._unsaved = []

    def _save(self, plans: list[Plan]) -> None:
        self._save_blocks()
        writer = self._importer.writer
        waiting = defaultdict(list)
        for plan in plans:
            if assignee := plan.to_remember.pop("assignee_once_linked", None):
                waiting[assignee].append(plan.row.pk)
                plan.action, plan.changes["assignee"] = "updated", assignee
        for assignee, ids in waiting.items():
            nobodys = Issue.objects.filter(pk__in=ids, assignee_agent=None, assignee_member=None)
            with suppress(Refusal):  # The assignee has left the workspace since.
                nobodys.update(**assignee_fields(writer.actor, assignee))
            self._touched.update(ids)
        writer.remember(plans)
        reconcile(writer.actor, timezone.now(), issues=self._touched)
