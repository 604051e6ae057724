"""Brings the stored tasks up to date with the tracked work. Their leases are left to `leases`."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from inbox import labels, memory, ranking, sources
from inbox.locking import locked
from inbox.models import GONE, NEW_WORK, WAITING, Absence, Source, Task
from inbox.sources.base import DERIVED_FIELDS, project_absence
from operations import sql
from operations.bulk import chunks, insert_rows, update_rows
from tracker.models import Case, Issue, Project
from workspaces import log
from workspaces.actors import Actor

SAVED_FIELDS = (*DERIVED_FIELDS, *ranking.SCORE_FIELDS, *NEW_WORK, "since", "group_id")
FINISH = """
    UPDATE inbox_task SET absence = 'finished', rescore_at = NULL, recheck_at = NULL
    WHERE id = %(task)s
"""


@dataclass
class Sync:
    actor: Actor
    now: datetime
    deleting: bool = False
    leased: list[Task] = field(default_factory=list)
    """The tasks seen whose work has had a lease."""
    errors: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By project, the errors and tests whose groups may have changed."""

    def projects(self, ids: Collection[int]) -> None:
        for project in Project.objects.filter(pk__in=ids) if ids else ():
            absence = project_absence(project)
            present = project.tasks.exclude(absence__in=GONE)
            present.exclude(project_absence=absence).update(project_absence=absence)
            for task in project.tasks.filter(held_until__isnull=False):
                task.absence = Absence.DELETED if self.deleting else task.absence
                self.leased.append(task)

    def work(self, model: type[Issue | Case], ids: Collection[int]) -> None:
        column = "issue__in" if model is Issue else "case__in"
        for chunk in chunks(ids):
            stored = list(locked(Task.objects.filter(**{column: chunk})))
            wanted = [] if self.deleting else sources.derive(model, chunk, self.now)
            for task in (*stored, *wanted):
                if task.group_keys and not task.absence:
                    self.errors[task.project_id] |= task.group_keys
            self._store(stored, {task.task_id: task for task in wanted})

    def _store(self, stored: list[Task], wanted: dict[str, Task]) -> None:
        before = {task.pk: _values(task) for task in stored}
        self._take_out([task for task in stored if task.task_id not in wanted])
        entering = []
        for task in stored:
            if derived := wanted.pop(task.task_id, None):
                if task.absence == Absence.FINISHED:
                    memory.after_reopening(self.actor, task)
                if task.absence and not derived.absence:
                    entering.append(task)
                _take_over_facts(task, derived)
        new = list(wanted.values())
        memory.inherit(self.actor, [*entering, *new], stored, self.now)
        for task in (*stored, *new):
            ranking.rescore(task, self.now)
        _save_changed(stored, before)
        self._announce([task for task in entering if before[task.pk]["absence"] in WAITING])
        insert_rows(new)
        labels.copy_ranks(new, new=True)
        leased = {task.work_key for task in stored if task.generation}
        self.leased += [task for task in (*stored, *new) if task.work_key in leased]

    def _announce(self, unblocked: list[Task]) -> None:
        ready = {
            task.ref: {"title": task.title}
            for task in unblocked
            if task.source == Source.BUG
            and not (task.is_leased(self.now) or task.is_claimed(self.now))
        }
        log.record_each(self.actor, "issue.ready", ready, self.now)

    def _take_out(self, tasks: list[Task]) -> None:
        by_source: dict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            if task.absence != Absence.FINISHED:
                by_source[task.source].append(task)
        for name, leaving in by_source.items():
            reassigned = sources.SOURCES[name].reassigned_among(leaving)
            for task in leaving:
                task.group_id = None
                if self.deleting:
                    task.absence = Absence.DELETED
                elif task.pk in reassigned:
                    task.absence = Absence.REASSIGNED
                else:
                    task.absence = Absence.FINISHED
                    memory.after_finishing(self.actor, task)


def finish(task: Task) -> None:
    """All that `Sync` would do for a task just completed, whose work is linked to no other."""
    sql.execute(FINISH, task=task.pk)
    task.absence = Absence.FINISHED
    if task.labels:
        labels.forget(task)


def _take_over_facts(task: Task, derived: Task) -> None:
    entered = task.absence in GONE or task.agent_id != derived.agent_id
    if entered or task.source == Source.FAILURE_TRIAGE:
        task.since = derived.since
    for name in DERIVED_FIELDS:
        setattr(task, name, getattr(derived, name))


def _save_changed(stored: list[Task], before: dict[int, dict[str, Any]]) -> None:
    by_change: dict[tuple[str, ...], list[Task]] = defaultdict(list)
    for task in stored:
        names = tuple(name for name, old in before[task.pk].items() if getattr(task, name) != old)
        if names:
            by_change[names].append(task)
    for names, changed in by_change.items():
        update_rows(changed, names)
        if labels.COPIED_FIELDS.intersection(names):
            labels.copy_ranks([t for t in changed if t.labels or before[t.pk]["labels"]])


def _values(task: Task) -> dict[str, Any]:
    return {name: getattr(task, name) for name in SAVED_FIELDS}
