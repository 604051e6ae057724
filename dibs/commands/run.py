"""`dibs run`: claim a task, give it to a command, and settle the lease by how the command ends."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from dibs import RUNNER
from dibs.client.base import given
from dibs.commands.base import (
    Invocation,
    client_command,
    filter_options,
    ttl_option,
)
from dibs.commands.output import say
from dibs.commands.run_choices import Choices, choose, client_options
from dibs.commands.times import duration
from dibs.plugin.checkout import Checkout
from dibs.runner.agents import Agents, living_sessions
from dibs.runner.crew import Crew, Plan
from dibs.runner.job import Job
from dibs.runner.presence import Presence
from dibs.runner.screen import Screen, SharedScreen
from dibs.runner.supply import Supply
from dibs.runner.workplace import git_sees_work
from dibs.runner.worktrees.lifetime import rescue_abandoned
from dibs.runner.worktrees.repository import Repository
from dibs.runner.worktrees.throwaway import clear_abandoned


@client_command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@client_options
@filter_options
@ttl_option
@click.option("--timeout", type=duration, default="2h", help="Stop the command after this (2h).")
@click.option("--loop", is_flag=True, help="Keep going, and wait when there is no work.")
@click.option("--until-empty", is_flag=True, help="Keep going until there is no work.")
@click.option("--agents", type=click.IntRange(1, 100), metavar="N", help="Work on N tasks at once.")
@click.option("--max-tasks", type=click.IntRange(1), metavar="N", help="Stop after N tasks.")
@click.option("--backoff", type=duration, default="5s", help="Pause after a failure; doubles (5s).")
@click.option("--worktree", is_flag=True, help="Give each attempt a worktree, commit and push.")
@click.option("--setup", metavar="COMMAND", help="Run this in the shell before the agent.")
@click.option("--verify", metavar="COMMAND", help="Complete only work on which this passes.")
def run(
    this: Invocation,
    command: tuple[str, ...],
    client: str | None,
    prompt: str | None,
    allow: tuple[str, ...],
    timeout: float,
    loop: bool,
    until_empty: bool,
    agents: int | None,
    max_tasks: int | None,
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
    aside on a branch. Exit status 75 releases it unharmed, and a loop backs off. A loop ends after
    three failures in a row; with --worktree --loop it tells a person and slows down instead.

    With --with, a coding client takes the place of COMMAND, and what follows -- is passed to it.
    Defaults come from dibs.toml on the default branch.
    """
    # With --json, standard output has one line for each task and nothing else.
    stdout = (sys.stderr if this.as_json else sys.stdout).fileno()
    plan = Plan(
        repeats=loop or until_empty or bool(max_tasks),
        waits_for_work=loop and not until_empty,
        outlasts_failures=loop and not until_empty and worktree,
        max_tasks=max_tasks,
        backoff=backoff,
    )
    if (agents or 1) > 1 and not worktree and git_sees_work(Checkout()):
        say("dibs: agents cannot share a checkout, so each attempt gets a worktree.", err=True)
        worktree = True
    choices = Choices(command, client, prompt, allow, setup, verify)
    if filters["source"] == "review" and not choices.is_plain and git_sees_work(Checkout()):
        worktree = True  # A client may neither fetch the commit nor check it out.
    if filters["source"] == "merge" and not choices.is_plain:
        raise click.UsageError("Approved work is merged by `dibs land`.")
    if filters["source"] == "review" and choices.is_plain and Path(command[0]).name != command[0]:
        # The worktree's copy of the program would be the author's to write.
        choices = choices._replace(words=(str(Path(command[0]).absolute()), *command[1:]))
    program, setup, verify = choose(choices, worktree=worktree)
    if worktree:
        clear_abandoned(Repository(Checkout()), this.client)
        for news in rescue_abandoned(Repository(Checkout()), this.client):
            say(f"dibs: {news}", err=True)
    job = Job(program, timeout, stdout, plan.repeats, worktree, setup, verify)
    sys.exit(_run_crew(this, plan, job, agents, given(**filters)))


def _run_crew(
    this: Invocation, plan: Plan, job: Job, agents: int | None, filters: dict[str, Any]
) -> int:
    client, count = this.client, agents or 1
    client.client = RUNNER
    with (
        living_sessions(client.login.identity, this.session_name, count) as sessions,
        closing(_screen(agents, as_json=this.as_json)) as screen,
    ):
        assert job.program
        presence = Presence(client, job.program.name, count, filters)
        team = Agents(client, sessions, job, screen)
        return Crew(plan, team, Supply(client, filters), screen, presence).run()


def _screen(agents: int | None, *, as_json: bool) -> Screen:
    in_terminal = sys.stdout.isatty() and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    if agents and in_terminal and not as_json:
        from dibs.runner.live_view import LiveView  # Slow to load.

        return LiveView(agents)
    return (SharedScreen if (agents or 1) > 1 else Screen)(as_json=as_json)
