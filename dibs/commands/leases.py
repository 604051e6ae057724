"""The inbox and leases: `inbox`, `next`, `claim`, `show`, `heartbeat`, `release`, `complete`."""

import sys
import time
from typing import Any

import click

from dibs.commands.base import (
    NO_WORK,
    Invocation,
    client_command,
    filter_options,
    limit_option,
    options,
    ttl_option,
)
from dibs.commands.output import holder_name, relative, say, table
from dibs.commands.task_text import describe_task, reasons

LONGEST_WAIT = 50

update_options = options(
    click.argument("task_id", metavar="TASK"),
    click.option("--note", help="What the next holder, or a reviewer, should know."),
    click.option("--branch", help="The branch that has the work."),
    click.option("--link", "links", multiple=True, metavar="URL", help="Such as a pull request."),
    click.option("--generation", type=int, help="The lease's generation, if not this session's."),
)


@client_command()
@filter_options
@click.option("--include-held", "--held", is_flag=True, default=None, help="Also list held tasks.")
@click.option("--explain", is_flag=True, help="Say what each score is made of.")
@limit_option
@click.option("--cursor", help="Go on from an earlier page.")
def inbox(this: Invocation, explain: bool, **filters: Any) -> None:
    """List the tasks that are free, the most urgent first."""

    def for_people(reply: Any) -> str:
        if not reply["tasks"]:
            return "The inbox is empty."
        rows = []
        for task in reply["tasks"]:
            held = f"[held by {holder_name(task['holder'])}] " if task["holder"] else ""
            pin = " pinned" if task["pinned"] else ""
            rows.append((f"{task['score']}{pin}", task["task_id"], held + task["title"]))
            rows += [("", "", f"· {reason}") for reason in reasons(task) if explain]
        more = f"\nThere are more: --cursor {reply['next_cursor']}" if reply["has_more"] else ""
        return table(("SCORE", "TASK", "TITLE"), rows) + more

    this.show(this.call("list_agent_inbox", **filters), for_people)


@client_command("next")
@filter_options
@ttl_option
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    is_flag=False,
    flag_value="inf",
    default=0,
    metavar="[SECONDS]",
    help="Wait for a task: this long, or until there is one.",
)
def next_task(this: Invocation, wait: float, **arguments: Any) -> None:
    """Lease the most urgent free task. Exits with 4 when there is none."""
    deadline = time.monotonic() + wait
    while True:
        seconds = min(LONGEST_WAIT, wait)
        reply = this.call("claim_next_task", wait_seconds=seconds or None, **arguments)
        wait = deadline - time.monotonic()
        if reply["lease"] or not wait > 0:
            break
        time.sleep(min(wait, 0.2))  # A server that is stopping answers at once.
    this.show(reply, _describe_grant)
    if not reply["lease"]:
        sys.exit(NO_WORK)


@client_command()
@click.argument("task_id", metavar="TASK")
@ttl_option
def claim(this: Invocation, **arguments: Any) -> None:
    """Lease one task, such as bug:WEB-12."""
    this.show(this.call("claim_task", **arguments), _describe_grant)


@client_command()
@click.argument("task_id", metavar="TASK")
def show(this: Invocation, task_id: str) -> None:
    """Show a task in full, with its earlier attempts."""
    this.show(this.call("get_task", task_id=task_id), lambda reply: describe_task(reply["task"]))


@client_command()
@update_options
@ttl_option
def heartbeat(this: Invocation, **arguments: Any) -> None:
    """Renew a lease."""
    _update(this, "heartbeat", arguments)


@client_command()
@update_options
@click.option("--failed", is_flag=True, default=None, help="The attempt failed: cool the task.")
@click.option("--question", metavar="TEXT", help="Park the task until a person answers this.")
def release(this: Invocation, **arguments: Any) -> None:
    """Give a task back, unfinished."""
    _update(this, "release", arguments)


@client_command()
@update_options
@click.option("--commit", metavar="SHA", help="The finished work; the branch's tip unless given.")
def complete(this: Invocation, **arguments: Any) -> None:
    """Finish a task. An issue goes to review."""
    _update(this, "complete", arguments)


def _update(this: Invocation, action: str, arguments: dict[str, Any]) -> None:
    arguments["links"] = list(arguments["links"]) or None
    this.show(this.call("update_task_lease", action=action, **arguments), _describe_update)
    if arguments.get("question") and not this.as_json:
        say("It stays out of the inbox until someone answers.")


def _describe_grant(reply: Any) -> str:
    if not (lease := reply["lease"]):
        return "No work."
    verb = "You already hold" if reply["already_yours"] else "Leased"
    expiry = f"generation {lease['generation']}, expires {relative(lease['expires_at'])}"
    return f"{verb} {lease['task_id']} ({expiry}).\n\n{describe_task(reply['task'])}"


def _describe_update(reply: Any) -> str:
    lease = reply["lease"]
    if reply["already_done"]:
        return f"Nothing to do: the lease on {lease['task_id']} had ended as {lease['state']}."
    if advice := reply.get("next"):
        return advice
    if lease["state"] == "held":
        return f"Renewed {lease['task_id']}: it expires {relative(lease['expires_at'])}."
    return f"{lease['state'].capitalize()} {lease['task_id']}."
