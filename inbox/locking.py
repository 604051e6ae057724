"""Locking tasks. A task's row is the lock for its leases."""

from typing import Any

from django.db.models import QuerySet

from inbox.models import Source, Task
from operations import sql

TASK = sql.Columns(Task, "inbox_task")
LOCK_TASK = f"""
    SELECT {TASK} FROM inbox_task WHERE workspace_id = %(workspace)s AND task_id = %(task_id)s
    {sql.row_lock()}
"""


def locked(tasks: QuerySet[Task], **options: Any) -> QuerySet[Task]:
    return tasks.select_for_update(no_key=True, **options).order_by("pk")


def lock_task(workspace_id: int, task_id: str) -> Task | None:
    """The task, locked together with any other that is the same work."""
    if not task_id.startswith((Source.SPEC_GAP, Source.ASSIGNMENT)):
        return TASK.first(LOCK_TASK, workspace=workspace_id, task_id=task_id)
    seen = Task.objects.filter(workspace=workspace_id, task_id=task_id).first()
    found = locked(seen.same_work()) if seen else ()
    return next((task for task in found if task.task_id == task_id), None)
