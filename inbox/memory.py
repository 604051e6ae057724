"""A task's parking, counts and steering outlast any change to its work but a manager's.

Otherwise closing and reopening it, or asking for it under another id, would be a requeue.
These change rows without saving them.
"""

from collections import defaultdict
from datetime import datetime

from inbox.models import GONE, NEW_WORK, Task, asks_for
from inbox.sources import SOURCES
from operations.refusal import Refusal
from tracker.permissions import manages
from workspaces.actors import Actor


def remembers(task: Task) -> bool:
    return any(getattr(task, name) != fresh for name, fresh in NEW_WORK.items())


def after_finishing(actor: Actor, task: Task) -> None:
    if remembers(task) and (
        SOURCES[task.source].is_finished_for_good(task) or manages(actor, task.project)
    ):
        _forget(task)


def after_reopening(actor: Actor, task: Task) -> None:
    if remembers(task) and manages(actor, task.project):
        _forget(task)


def inherit(actor: Actor, entering: list[Task], stored: list[Task], now: datetime) -> None:
    """For tasks that enter the inbox while another is about the same work."""
    by_case = defaultdict(list)
    for task in stored:
        if task.case_id and remembers(task):
            by_case[task.case_id].append(task)
    for task in entering:
        if task.case_id and not task.absence:
            _inherit(actor, task, by_case.get(task.case_id, []), now)


def _inherit(actor: Actor, task: Task, of_its_case: list[Task], now: datetime) -> None:
    for other in of_its_case:
        if other is task or not remembers(other) or asks_for(task) != asks_for(other):
            continue
        if manages(actor, task.project):
            if other.absence in GONE:
                _forget(other)
        elif task.parked or (task.is_kept_back(now) and not other.parked):
            continue
        elif task.is_spec_work:
            vars(task).update({name: getattr(other, name) for name in NEW_WORK})
            if other.absence:
                _forget(other)
        elif other.is_kept_back(now) and task.source_updated_at == now:  # made or reopened now
            raise Refusal(
                "forbidden",
                f"{other.task_id} asks for the same run, and is parked, cooling down or snoozed. "
                f"Another needs someone who manages {task.project_key}.",
                next=f"Leave it, or reopen {other.ref} if it is closed.",
            )


def _forget(task: Task) -> None:
    vars(task).update(NEW_WORK)
