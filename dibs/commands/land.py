"""`dibs land`: the merge queue."""

import sys
from functools import partial

import click

from dibs.client.base import given
from dibs.commands.base import ERROR, Invocation, client_command, project_option
from dibs.commands.run_choices import either
from dibs.commands.times import duration
from dibs.plugin.checkout import Checkout
from dibs.runner.agents import Agents, living_sessions
from dibs.runner.crew import Crew, Plan
from dibs.runner.defaults import FILE, read_defaults
from dibs.runner.job import Job
from dibs.runner.landing.attempt import Landing
from dibs.runner.landing.queue import Queue
from dibs.runner.presence import Presence
from dibs.runner.screen import Screen
from dibs.runner.worktrees.repository import Repository
from dibs.runner.worktrees.throwaway import clear_abandoned


@client_command()
@project_option
@click.option("--verify", metavar="COMMAND", help="Push only a merge on which this passes.")
@click.option("--setup", metavar="COMMAND", help="Run this in the shell before each check.")
@click.option("--loop", is_flag=True, help="Keep going, and wait when nothing is approved.")
@click.option("--until-empty", is_flag=True, help="Keep going until nothing more can land.")
@click.option("--timeout", type=duration, default="2h", help="Stop a check after this (2h).")
@click.option("--backoff", type=duration, default="5s", help="Pause when stuck; doubles (5s).")
@click.option(
    "--ttl",
    type=int,
    default=60,
    metavar="SECONDS",
    help="How long a lease lasts (60).",
)
def land(
    this: Invocation,
    project: str,
    verify: str | None,
    setup: str | None,
    loop: bool,
    until_empty: bool,
    timeout: float,
    backoff: float,
    ttl: int,
) -> None:
    """Merge approved work onto the default branch, check the result, and push it.

    A conflict or a red check sends the issue back. If the default branch is red by itself, or
    refuses the push, the issue stays approved and a person is told. Without --loop or
    --until-empty it takes one issue. Defaults come from dibs.toml on the default branch.
    """
    repository, client = Repository(Checkout()), this.client
    defaults = read_defaults(fetch=True)
    if not (verify := either(verify, defaults.verify)):
        raise click.UsageError(f"Give the check: --verify COMMAND, or `verify` in {FILE}.")
    is_loop = loop and not until_empty
    plan = Plan(loop or until_empty, is_loop, is_loop, None, backoff)
    stdout = (sys.stderr if this.as_json else sys.stdout).fileno()
    job = Job(None, timeout, stdout, plan.repeats, True, either(setup, defaults.setup), verify)
    filters = given(project=project, source="merge", ttl_seconds=ttl)
    client.client = "dibs-land"
    clear_abandoned(repository, client)
    queue = Queue(client, filters, repository, backoff=backoff, is_loop=is_loop)
    screen = Screen(as_json=this.as_json)
    with living_sessions(client.login.identity, this.session_name, 1) as sessions:
        lander = Agents(client, sessions, job, screen, partial(Landing, queue=queue))
        status = Crew(plan, lander, queue, screen, Presence(client, "dibs land", 1, filters)).run()
    if until_empty and not status and queue.waiting:
        screen.note(f"still approved, and not landed: {', '.join(queue.waiting)}.")
        status = ERROR
    sys.exit(status)
