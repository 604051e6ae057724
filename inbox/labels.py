"""Each label of a task has a copy of its rank."""

from collections.abc import Sequence

from inbox.models import GONE, Task, TaskLabel
from operations import sql
from operations.bulk import insert_rows

COPIED_FIELDS = {"absence", "labels", "pinned", "score", "source_updated_at"}
FORGET = "DELETE FROM inbox_tasklabel WHERE task_id = %(task)s"


def forget(task: Task) -> None:
    """`copy_ranks` for one task that is gone, in plain SQL for completing."""
    sql.execute(FORGET, task=task.pk)


def copy_ranks(tasks: Sequence[Task], *, new: bool = False) -> None:
    if tasks and not new:
        TaskLabel.objects.filter(task__in=[task.pk for task in tasks]).delete()
    insert_rows(
        [
            TaskLabel(
                task_id=task.pk,
                workspace_id=task.workspace_id,
                name=name,
                pinned=task.pinned,
                score=task.score,
                source_updated_at=task.source_updated_at,
                task_key=task.task_id,
            )
            for task in tasks
            if task.absence not in GONE
            for name in {label.casefold() for label in task.labels}
        ]
    )
