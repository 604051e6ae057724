"""`dibs run`: claim a task, give it to a command, and settle the lease by how the command ends."""

import sys
from typing import Any

import click

from dibs.client.base import given
from dibs.commands.base import (
    Invocation,
    client_command,
    filter_options,
    ttl_option,
)
from dibs.commands.times import duration
from dibs.runner.attempt import Job
from dibs.runner.crew import Runner
from dibs.runner.programs import PlainCommand


@client_command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@filter_options
@ttl_option
@click.option("--timeout", type=duration, default="2h", help="Stop the command after this (2h).")
@click.option("--loop", is_flag=True, help="Keep going, and wait when there is no work.")
@click.option("--until-empty", is_flag=True, help="Keep going until there is no work.")
@click.option("--backoff", type=duration, default="5s", help="Pause after a failure; doubles (5s).")
@click.option("--worktree", is_flag=True, help="Give each attempt a worktree, commit and push.")
@click.option("--setup", metavar="COMMAND", help="Run this in the shell before the agent.")
@click.option("--verify", metavar="COMMAND", help="Complete only work on which this passes.")
def run(
    this: Invocation,
    command: tuple[str, ...],
    timeout: float,
    loop: bool,
    until_empty: bool,
    backoff: float,
    worktree: bool,
    setup: str | None,
    verify: str | None,
    **filters: Any,
) -> None:
    """Lease the next task and run COMMAND on it, renewing the lease while it lives.

    COMMAND gets the task as JSON on standard input, and DIBS_TASK_ID, DIBS_GENERATION and
    DIBS_SESSION in its environment. Exit status 0 completes the task, unless it is an issue and
    the git checkout is unchanged. Otherwise the task is released as failed, and the edits are put
    aside on a branch. A loop ends after three failures in a row.
    """
    program = PlainCommand(command)
    program.require_installed()
    # With --json, standard output has one line for each task and nothing else.
    stdout = (sys.stderr if this.as_json else sys.stdout).fileno()
    job = Job(program, timeout, stdout, loop or until_empty, worktree, setup, verify)
    runner = Runner(this, job, given(**filters))
    with runner.holder.session.living():
        if loop or until_empty:
            status = runner.work_on(backoff, wait=not until_empty)
        else:
            status = runner.work_once()
    sys.exit(128 + runner.signal if runner.signal else status)
