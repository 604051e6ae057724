"""Blockers, linked once every issue of the file exists. They merge as labels do."""

from collections.abc import Collection

from django.utils import timezone

from intake.imports.held_work import skip_held_work
from intake.imports.issues import IssueImporter
from intake.imports.plans import Plan
from intake.imports.three_way_merge import merge_lists
from intake.readers.problems import quoted
from intake.readers.records import IssueRecord
from tracker import issues
from tracker.links import Links
from tracker.locks import lock_issues
from tracker.lookups import each_to_columns, visible_projects
from tracker.models import Issue

Graph = dict[str, list[str]]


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
    def __init__(self, importer: IssueImporter, graph: Graph, created: Collection[str]) -> None:
        self._importer = importer
        self._created = created
        self.order, self._closing = blockers_first(graph)

    def store(self, records: list[IssueRecord]) -> list[Plan]:
        """Link one batch, taken in `order`. Unless this is a dry run, call it in a transaction."""
        importer = self._importer
        plans = importer.match(records)
        ids = self._find(plans)
        own = [plan.row.pk for plan in plans if plan.row]
        if not importer.options.dry_run:
            alive = {row.pk for row in lock_issues({*own, *ids.values()}, linking=True)}
            ids = {key: pk for key, pk in ids.items() if pk in alive}
        for plan in plans:
            plan.to_remember = dict(plan.before)
            name = plan.to_remember.pop("assignee_once_linked", None)
            if name and plan.row and not plan.row.assignee and importer.is_assignable(name):
                plan.action, plan.changes["assignee"] = "updated", name
        # An agent may have taken one since its other fields were stored.
        skip_held_work(importer.actor, importer.project, Issue, plans)
        links, free = Links(own), [plan for plan in plans if plan.action != "skipped"]
        for plan in free:
            self._link(plan, ids, links)
        if not importer.options.dry_run:
            self._save([plan for plan in free if plan.row])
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

    def _link(self, plan: Plan, ids: dict[str, int], links: Links) -> None:
        """In a dry run either end of a link may not exist yet."""
        before = plan.before.get("blocked_by", [])
        wanted = plan.record.fields.get("blocked_by", before)
        linked = plan.to_remember["blocked_by"] = []
        for key in wanted:
            if key in before:
                linked.append(key)
            elif key not in ids and key not in self._created:
                plan.warnings.append(f"The blocker {quoted(key)} is not in the file or project.")
            elif (plan.record.key, key) in self._closing or (
                plan.row and key in ids and links.cycle_through(plan.row.pk, [ids[key]])
            ):
                plan.warnings.append(f"The blocker {quoted(key)} was left out: it makes a cycle.")
            else:
                linked.append(key)
        if plan.row:
            current = list(links.blockers[plan.row.pk])
            old, new = ([ids[key] for key in keys if key in ids] for keys in (before, linked))
            merged = list(dict.fromkeys(merge_lists(old, new, current)))
            links.change(plan.row.pk, merged)
            if merged != current or set(linked).difference(before, ids):
                plan.action, plan.changes["blocked_by"] = "updated", merged

    def _save(self, plans: list[Plan]) -> None:
        actor, project = self._importer.actor, self._importer.project
        edits, blocked_by = {}, {}
        all_columns = each_to_columns(actor, project, [plan.changes for plan in plans])
        for plan, columns in zip(plans, all_columns, strict=True):
            if "blocked_by" in columns:
                blocked_by[plan.row] = columns.pop("blocked_by")
            if plan.record.key in self._created:  # It keeps the source's time.
                columns["updated_at"] = plan.row.updated_at
            edits[plan.row] = columns
        issues.update_many(actor, edits, timezone.now(), blocked_by)
        self._importer.remember(plans)
