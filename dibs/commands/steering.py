"""Steering the inbox: `requeue`, `pin`, `snooze`, `pause`. They need a key of scope `manage`."""

import click

from dibs.commands.base import Invocation, client_command
from dibs.commands.output import relative
from dibs.commands.times import time_ahead

task_argument = click.argument("task_id", metavar="TASK")


@client_command()
@click.argument("task_ids", metavar="TASK...", nargs=-1, required=True)
@click.option("--answer", metavar="TEXT", help="For the next holder; a question needs one.")
def requeue(this: Invocation, task_ids: tuple[str, ...], answer: str | None) -> None:
    """Return parked, cooling or snoozed tasks to the inbox."""
    if len(task_ids) == 1:
        reply = this.call("requeue_task", task_id=task_ids[0], answer=answer)
        requeued = [] if reply["already_done"] else task_ids
    else:
        reply = this.call("requeue_tasks", task_ids=task_ids, answer=answer)
        requeued = reply["requeued"]
    outcome = f"Requeued {', '.join(requeued)}." if requeued else "There was nothing to requeue."
    this.show(reply, lambda _: outcome)


@client_command()
@task_argument
@click.option("--undo", is_flag=True, help="Unpin it.")
def pin(this: Invocation, task_id: str, undo: bool) -> None:
    """Put a task at the top of the inbox."""
    reply = this.call("update_task", task_id=task_id, pinned=not undo)
    this.show(reply, lambda _: f"{'Unpinned' if undo else 'Pinned'} {task_id}.")


@client_command()
@task_argument
@click.argument("until", type=time_ahead, required=False)
@click.option("--undo", is_flag=True, help="Wake it now.")
def snooze(this: Invocation, task_id: str, until: str | None, undo: bool) -> None:
    """Keep a task out of the inbox for a while (2h, 3d), or until a time."""
    if undo == bool(until):
        raise click.UsageError("Give either UNTIL or --undo.")
    reply = this.client.call("update_task", task_id=task_id, snoozed_until=until)
    outcome = f"Snoozed {task_id}: it is back {relative(until)}." if until else f"Woke {task_id}."
    this.show(reply, lambda _: outcome)


@client_command()
@click.argument("project", metavar="KEY")
@click.option("--undo", is_flag=True, help="Resume it.")
def pause(this: Invocation, project: str, undo: bool) -> None:
    """Stop handing out a project's tasks. What is held stays held."""
    reply = this.call("update_project", project=project, paused=not undo)
    this.show(reply, lambda _: f"{'Resumed' if undo else 'Paused'} the inbox of {reply['key']}.")
