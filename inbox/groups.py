"""One cause, one task: cases share a row of the inbox if they fail with the same error, or else if
they are variants of one test. A group's `signature` is that error's, or its members' `variant_of`.

Past the gate nothing here waits for a row, since a row's holder may be waiting at the gate. Whoever
holds a row that is skipped here either leases it or regroups in turn.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Max, Min, Q, QuerySet

from inbox import availability, ranking
from inbox.locking import locked
from inbox.models import NEW_WORK, Absence, Source, Task
from inbox.sources.base import project_absence
from operations.bulk import insert_rows, update_rows
from operations.transactions import pass_gate
from tracker.feed import first_line
from tracker.models import Counter, FailureKind, Project, Result
from tracker.numbering import take_refs
from tracker.variants import parametrised_test

MIN_CASES = 5
MIN_VARIANTS = 2
SUMMARY_FIELDS = (
    *("title", "count", "priority", "has_trace", "since", "source_updated_at", "leaves_at"),
    *("last_failure_id", "absence", "group_id", *NEW_WORK, *ranking.SCORE_FIELDS),
)


def regroup(project_id: int, keys: Collection[str], now: datetime) -> list[Task]:
    """Form, grow, shrink or dissolve the groups for these errors and tests.

    Returns the tasks that this finished.
    """
    pass_gate("groups", project_id, alone=True)
    triage = _Triage(project_id, now)
    finished = triage.finish_fixed(keys)
    keys = {*keys, *triage.drop_strays(keys)} - {""}
    if not keys:
        return finished
    keys |= triage.group_by_error(keys)
    triage.group_by_test(keys)
    return finished + triage.summarise(keys)


class _Triage:
    """A project's triage tasks. No step costs a query for each group."""

    def __init__(self, project_id: int, now: datetime) -> None:
        self.project_id, self.now = project_id, now
        tasks = Task.objects.filter(project=project_id, source=Source.FAILURE_TRIAGE, absence="")
        self.groups, self.cases = tasks.filter(case=None), tasks.filter(case__isnull=False)
        is_free = availability.is_free(now, of=(availability.HELD, "snoozed", "parked"))
        self.may_join = self.cases.filter(is_free, pinned=False, count__gt=0)

    def finish_fixed(self, errors: Collection[str]) -> list[Task]:
        """A task that a pass has emptied stays only while it is held."""
        emptied = self.cases.filter(signature__in=errors, count=0)
        tasks = _lock(emptied.exclude(held_until__gt=self.now))
        for task in tasks:
            _finish(task, self.now)
        update_rows(tasks, SUMMARY_FIELDS)
        return tasks

    def drop_strays(self, keys: Collection[str]) -> set[str]:
        """Free the members that have come to belong elsewhere, and return where."""
        members = Task.objects.filter(group__in=self._unheld_groups(keys))
        key = F("group__signature")
        strays = members.filter(~Q(signature=key), ~Q(variant_of=key))
        rows = list(strays.values_list("pk", "signature", "variant_of"))
        _release(Task.objects.filter(pk__in=[pk for pk, *_ in rows]))
        return {key for _, *its_keys in rows for key in its_keys}

    def group_by_error(self, keys: set[str]) -> set[str]:
        """Returns the tests whose variants this may have taken from a group, or left loose."""
        failing = self.cases.filter(signature__in=keys).exclude(variant_of="")
        ungrouped = failing.filter(Q(group=None) | ~Q(group__variant_of=""))
        tests = set(ungrouped.values_list("variant_of", flat=True))
        unheld = self._unheld_groups(keys | tests)
        groups = [group for group in unheld if not group.variant_of]
        # An outage takes in variants too, unless that would requeue them.
        of_variants = [g for g in unheld if g.variant_of and not g.is_kept_back(self.now)]
        movable = Q(group=None) | Q(group__in=of_variants)
        counts = (
            self.may_join.filter(movable | Q(group__in=groups), signature__in=keys)
            .values_list("signature")
            .annotate(Count("pk"), Min("variant_of"), Max("variant_of"))
        )
        common = {
            error
            for error, cases, first_test, last_test in counts
            if cases >= MIN_CASES and (not first_test or first_test != last_test)
        }
        return tests | self._arrange("signature", common, groups, self.may_join.filter(movable))

    def group_by_test(self, keys: set[str]) -> None:
        groups = [group for group in self._unheld_groups(keys) if group.variant_of]
        variants = self.may_join.exclude(variant_of="")
        counts = (
            variants.filter(Q(group=None) | Q(group__in=groups), variant_of__in=keys)
            .values_list("variant_of")
            .annotate(Count("pk"))
        )
        tests = {test for test, cases in counts if cases >= MIN_VARIANTS}
        self._arrange("variant_of", tests, groups, variants.filter(group=None))

    def summarise(self, keys: set[str]) -> list[Task]:
        """Bring these groups' rows up to date, and return those that have no member left."""
        groups = _lock(self.groups.filter(signature__in=keys))
        parts = defaultdict(list)
        for part in (
            Task.objects.filter(group__in=groups)
            .values("group", "priority")
            .annotate(
                cases=Count("pk"),
                traced=Count("pk", filter=Q(has_trace=True)),
                oldest=Min("since"),
                leaves=Max("leaves_at"),
                last=Max("last_failure_id"),
            )
        ):
            parts[part["group"]].append(part)
        for group in groups:
            _sum_up(group, parts[group.pk])
        newest = Result.objects.select_related("case").in_bulk(
            [group.last_failure_id for group in groups if group.last_failure_id]
        )
        for group in groups:
            failure, is_held = newest.get(group.last_failure_id), group.is_leased(self.now)
            is_fixed = failure and failure.failure_kind == FailureKind.FIXED
            if not (group.count or (is_held and is_fixed)):
                _finish(group, self.now)
            elif failure and not is_held:
                group.title = title(group, group.count, failure)
            ranking.rescore(group, self.now)
        update_rows(groups, SUMMARY_FIELDS)
        return [group for group in groups if group.absence]

    def _unheld_groups(self, keys: Collection[str]) -> list[Task]:
        groups = _lock(self.groups.filter(signature__in=keys))
        return [group for group in groups if not group.is_leased(self.now)]

    def _arrange(
        self, column: str, wanted: set[str], groups: list[Task], movable: QuerySet[Task]
    ) -> set[str]:
        """Leave one group for each wanted key. Returns the tests of the members let go."""
        # A group that is kept back neither dissolves nor merges: either would requeue its cases.
        wanted = wanted | {group.signature for group in groups if group.is_kept_back(self.now)}
        kept: dict[str, Task] = {}
        for group in sorted(groups, key=lambda g: (not g.parked, not g.is_kept_back(self.now))):
            if group.signature in wanted:
                kept.setdefault(group.signature, group)
        dissolving = [group for group in groups if kept.get(group.signature) is not group]
        let_go = _release(Task.objects.filter(group__in=dissolving))
        # Read first: as a subquery, the rule of availability would be run for every stored task.
        alike = movable.filter(**{f"{column}__in": wanted}).only(column)
        joining = _lock(alike)
        new = dict.fromkeys(key for task in joining if (key := getattr(task, column)) not in kept)
        kept |= self._new_groups(column, list(new))
        for task in joining:
            task.group_id = kept[getattr(task, column)].pk
        update_rows(joining, ["group_id"])
        return let_go

    def _new_groups(self, column: str, keys: list[str]) -> dict[str, Task]:
        if not keys:
            return {}
        project = Project.objects.get(pk=self.project_id)
        groups = {
            key: Task(
                workspace_id=project.workspace_id,
                task_id=f"{Source.FAILURE_TRIAGE}:{ref}",
                work_key=f"{Source.FAILURE_TRIAGE}:{ref}",
                source=Source.FAILURE_TRIAGE.value,
                project=project,
                project_key=project.key,
                project_absence=project_absence(project),
                since=self.now,
                source_updated_at=self.now,
                **{"signature": key, column: key},
            )
            for key, ref in zip(
                keys, take_refs(project, Counter.Kind.GROUP, len(keys)), strict=True
            )
        }
        insert_rows(list(groups.values()))
        return groups


def _lock(tasks: QuerySet[Task]) -> list[Task]:
    """Sorted here: asked for that order, SQLite would read all of the project's tasks."""
    return sorted(locked(tasks, skip_locked=True).order_by(), key=lambda task: task.pk)


def _release(members: QuerySet[Task]) -> set[str]:
    """Take these out of their groups, and return the tests that they are variants of."""
    tests = set(members.exclude(variant_of="").values_list("variant_of", flat=True).distinct())
    Task.objects.filter(pk__in=locked(members, skip_locked=True).values("pk")).update(group=None)
    return tests


def _sum_up(group: Task, by_priority: list[dict[str, Any]]) -> None:
    """A group ranks as its weightiest and oldest member would."""
    group.count = sum(part["cases"] for part in by_priority)
    if not by_priority:
        return
    group.priority = max(
        (p["priority"] for p in by_priority), key=ranking.PRIORITY_POINTS.__getitem__
    )
    group.has_trace = any(part["traced"] for part in by_priority)
    group.since = group.source_updated_at = min(part["oldest"] for part in by_priority)
    group.leaves_at = max(part["leaves"] for part in by_priority)
    group.last_failure_id = max(part["last"] for part in by_priority)


def title(group: Task, count: int, newest: Result) -> str:
    error = first_line(newest.message or newest.trace)
    if not group.variant_of:
        return f"{count} cases fail with: {error}"
    test = first_line(parametrised_test(newest.case.spec) or newest.case.title)
    return f"{count} variants of {test} fail: {error}".removesuffix(": ")


def _finish(task: Task, now: datetime) -> None:
    vars(task).update(NEW_WORK, absence=Absence.FINISHED.value, group_id=None)
    ranking.rescore(task, now)
