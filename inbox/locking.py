"""Locking rows. A task's row is the lock for its leases."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from inbox.models import Source, Task
from operations import sql

Row = TypeVar("Row", bound=Model)

TASK = sql.Columns(Task, "inbox_task")
LOCK_TASK = f"""
    SELECT {TASK} FROM inbox_task WHERE workspace_id = %(workspace)s AND task_id = %(task_id)s
    {sql.row_lock()}
"""


def locked(rows: QuerySet[Row], **options: Any) -> QuerySet[Row]:
    # A plain FOR UPDATE would also block inserts of rows that point to these.
    return rows.select_for_update(no_key=True, **options).order_by("pk")


def lock_task(workspace_id: int, task_id: str) -> Task | None:
    """The task, locked together with any other that is the same work."""
    if not task_id.startswith((Source.SPEC_GAP, Source.ASSIGNMENT)):
        return TASK.first(LOCK_TASK, workspace=workspace_id, task_id=task_id)
    seen = Task.objects.filter(workspace=workspace_id, task_id=task_id).first()
    found = locked(seen.same_work()) if seen else ()
    return next((task for task in found if task.task_id == task_id), None)
