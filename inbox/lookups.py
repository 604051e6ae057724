"""Tasks by id, within what the caller may see."""

from typing import Any

from inbox.locking import lock_task
from inbox.models import Task
from operations.fields import Input, Name
from operations.refusal import Refusal
from workspaces.actors import Actor


class TaskIdField(Name):
    def to_internal_value(self, data: Any) -> str:
        source, colon, ref = super().to_internal_value(data).partition(":")
        return f"{source.lower()}{colon}{ref.upper()}" if colon else source


class TaskId(Input):
    task_id = TaskIdField(help_text="As the inbox lists it, such as bug:WEB-12.")


def no_such_task(task_id: str) -> Refusal:
    return Refusal(
        "not_found",
        f"There is no task {task_id}.",
        next="Take a task_id, such as bug:WEB-12, from list_agent_inbox.",
    )


def find_task(actor: Actor, task_id: str, *, lock: bool = False) -> Task:
    if lock:
        task = lock_task(actor.workspace.pk, task_id)
    else:
        task = Task.objects.filter(workspace=actor.workspace, task_id=task_id).first()
    if task is None:
        raise no_such_task(task_id)
    actor.check_project(task.project_key)
    return task
