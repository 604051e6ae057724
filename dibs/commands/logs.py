"""`dibs logs`: what an attempt printed."""

import time
from collections.abc import Iterator
from functools import partial

import click

from dibs.client import Client, types
from dibs.client.resuming import through_outage
from dibs.commands.base import Invocation, client_command
from dibs.commands.output import say, say_json

POLL_SECONDS = 1
LAST_WORDS_SECONDS = 5
"""A runner sends the end of its log just after the attempt is over."""


@client_command()
@click.argument("task")
@click.option("--generation", type=int, help="Which attempt; the latest unless given.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the attempt is over.")
def logs(this: Invocation, task: str, generation: int | None, follow: bool) -> None:
    """Print the log of an attempt at TASK, which is a task's id or an issue's ref."""
    log = this.client.get_task_log(task if ":" in task else f"bug:{task}", generation=generation)
    if log["generation"] is None:
        say(f"Nobody has attempted {log['task_id']} yet.", err=True)
    elif not (log["text"] or log["live"]):
        say(f"That attempt at {log['task_id']} has no log.", err=True)
    for part in _followed(this.client, log) if follow else [log]:
        if this.as_json:
            say_json(part)
        else:
            say(part["text"], nl=False)


def _followed(client: Client, log: types.Log) -> Iterator[types.Log]:
    """Waits for a first attempt, and for a server that is away."""
    yield log
    wait_until = 0.0
    while True:
        if log["live"] or log["generation"] is None or (wait_until and log["text"]):
            wait_until = time.monotonic() + LAST_WORDS_SECONDS
        if time.monotonic() >= wait_until:
            return
        time.sleep(POLL_SECONDS)
        position = {"generation": log["generation"], "offset": log["next_offset"]}
        log = through_outage(
            partial(client.get_task_log, log["task_id"], **position), lambda: False
        )
        if log["text"]:
            yield log
