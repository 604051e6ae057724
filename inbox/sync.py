"""Brings inbox rows up to date with the tracked work, and ends the leases that lost theirs."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q

from inbox import derive, groups, memory, ranking, rows
from inbox.models import GONE, Absence, Source, Task
from leases.models import Lease
from operations.bulk import insert_rows, update_rows
from tracker.models import Block, Project
from tracker.news import News
from workspaces.actors import Actor

CHUNK = 1_000
SAVED_FIELDS = (
    *derive.DERIVED_FIELDS,
    *ranking.SCORE_FIELDS,
    *rows.NEW_WORK,
    "since",
    "group_id",
    "held_until",
)
RANK_COPY_FIELDS = {"absence", "labels", "pinned", "score", "source_updated_at"}


def apply(news: News) -> None:
    for project in Project.objects.filter(pk__in=news.projects):
        _sync_project(news, project)
    for ids in _chunks(news.issues if news.deleting else _with_neighbours(news.issues)):
        stored = list(rows.locked(Task.objects.filter(issue__in=ids)))
        _store(news, stored, [] if news.deleting else derive.tasks_of_issues(ids, news.now))
    errors: dict[int, set[str]] = defaultdict(set)
    for ids in _chunks(news.cases):
        stored = list(rows.locked(Task.objects.filter(case__in=ids)))
        wanted = [] if news.deleting else derive.tasks_of_cases(ids, news.now)
        for task in (*stored, *wanted):
            if task.signature and not task.absence:
                errors[task.project_id].add(task.signature)
        _store(news, stored, wanted)
    for project_id, signatures in errors.items():
        groups.regroup(news.actor, project_id, signatures, news.now)


def _sync_project(news: News, project: Project) -> None:
    absence = derive.project_absence(project)
    present = project.tasks.exclude(absence__in=GONE)
    present.exclude(project_absence=absence).update(project_absence=absence)
    if news.deleting or project.is_closed:
        cause = Lease.Cause.DELETED if news.deleting else Lease.Cause.PROJECT_CLOSED
        held = project.tasks.filter(held_until__isnull=False)
        for lease in rows.open_leases(held).values():
            rows.end_lease(news.actor, lease, cause, news.now)
        held.update(held_until=None)


def _with_neighbours(ids: Collection[int]) -> set[int]:
    """An issue's status decides whether those waiting are blocked, and its blockers' urgency."""
    found = set(ids)
    for chunk in _chunks(ids):
        blocks = Block.objects.filter(Q(issue__in=chunk) | Q(blocker__in=chunk))
        found.update(pk for pair in blocks.values_list("issue", "blocker") for pk in pair)
    return found


def _store(news: News, stored: list[Task], wanted: list[Task]) -> None:
    before = {row.pk: _values(row) for row in stored}
    by_case: dict[int | None, list[Task]] = defaultdict(list)
    for row in stored:
        by_case[row.case_id].append(row)
    fresh = {task.task_id: task for task in wanted}
    left = [row for row in stored if row.task_id not in fresh and row.absence != Absence.FINISHED]
    reassigned = set() if news.deleting else derive.reassigned_among(left)
    for row in left:
        absence = Absence.REASSIGNED if row.pk in reassigned else Absence.FINISHED
        rows.leave_pool(row, Absence.DELETED if news.deleting else absence)
        if row.absence == Absence.FINISHED:
            memory.after_finishing(news.actor, row)
    entering = []
    for row in stored:
        if task := fresh.pop(row.task_id, None):
            if row.absence == Absence.FINISHED:
                memory.after_reopening(news.actor, row)
            if row.absence and not task.absence:
                entering.append(row)
            _take_over_facts(row, task)
    for task in (*entering, *fresh.values()):
        if task.case_id and not task.absence:
            memory.inherit(news.actor, task, by_case[task.case_id], news.now)
    _end_lost_leases(news.actor, stored, news.now)
    _save_changed(stored, before, news.now)
    _create(list(fresh.values()), stored, news.now)


def _take_over_facts(row: Task, task: Task) -> None:
    entered = row.absence in GONE or row.agent_id != task.agent_id
    if entered or row.source == Source.FAILURE_TRIAGE:
        row.since = task.since
    for name in derive.DERIVED_FIELDS:
        setattr(row, name, getattr(task, name))


def _end_lost_leases(actor: Actor, stored: list[Task], now: datetime) -> None:
    leases = rows.open_leases(stored)
    for row in stored:
        lease = leases.get(row.slot)
        if lease is None or lease.task_id != row.task_id:
            continue
        if row.absence in GONE or row.agent_id not in (None, lease.agent_id):
            rows.check_may_end_lease(actor, row, lease, now)
            cause = row.absence if row.absence in GONE else Lease.Cause.REASSIGNED
            rows.end_lease(actor, lease, cause, now)
    for row in stored:
        lease = leases.get(row.slot)
        row.held_until = lease.expires_at if lease and not lease.ended_at else None


def _save_changed(stored: list[Task], before: dict[int, dict[str, Any]], now: datetime) -> None:
    by_change: dict[tuple[str, ...], list[Task]] = defaultdict(list)
    for row in stored:
        ranking.rescore(row, now)
        names = tuple(name for name, old in before[row.pk].items() if getattr(row, name) != old)
        if names:
            by_change[names].append(row)
    for names, changed in by_change.items():
        update_rows(changed, names)
        if RANK_COPY_FIELDS.intersection(names):
            rows.copy_ranks_to_labels([r for r in changed if r.labels or before[r.pk]["labels"]])


def _create(tasks: list[Task], stored: list[Task], now: datetime) -> None:
    by_slot = {row.slot: row for row in stored}
    for task in tasks:
        ranking.rescore(task, now)
        if twin := by_slot.get(task.slot):
            task.generation, task.held_until = twin.generation, twin.held_until
    insert_rows(tasks)
    rows.copy_ranks_to_labels(tasks, new=True)


def _values(row: Task) -> dict[str, Any]:
    return {name: getattr(row, name) for name in SAVED_FIELDS}


def _chunks(ids: Collection[int]) -> Iterator[list[int]]:
    ordered = sorted(ids)
    return (ordered[start : start + CHUNK] for start in range(0, len(ordered), CHUNK))
