"""Shaping the work: `split`, `hold` and `duplicate`."""

from typing import Any

import click

from dibs.commands.base import Invocation, client_command
from dibs.commands.output import table

issue_argument = click.argument(
    "ref", metavar="ISSUE", callback=lambda context, parameter, ref: ref.removeprefix("bug:")
)


@client_command()
@issue_argument
@click.argument("titles", metavar="TITLE...", nargs=-1, required=True)
@click.option("--in-order", is_flag=True, help="Each part waits for the one before it.")
def split(this: Invocation, ref: str, titles: tuple[str, ...], in_order: bool) -> None:
    """Give an issue a child for each title. It returns to the inbox when they are finished."""

    def for_people(issue: Any) -> str:
        rows = [
            (child["ref"], child["status"], child["title"] or "") for child in issue["children"]
        ]
        return f"{issue['ref']} waits for its children.\n{table(('REF', 'STATUS', 'TITLE'), rows)}"

    children = [
        {"title": title, "after": [before] if in_order and before else []}
        for before, title in enumerate(titles)
    ]
    this.show(this.call("split_issue", ref=ref, children=children), for_people)


@client_command()
@issue_argument
@click.argument("reason", required=False)
@click.option("--undo", is_flag=True, help="Lift the hold.")
def hold(this: Invocation, ref: str, reason: str | None, undo: bool) -> None:
    """Keep an issue, and all beneath it, out of the inbox."""
    if undo == bool(reason and reason.strip()):
        raise click.UsageError("Give either REASON or --undo.")
    reply = this.client.call("update_issue", ref=ref, on_hold=reason)
    this.show(reply, lambda _: f"{reply['ref']} is {'not ' if undo else ''}on hold.")


@client_command()
@issue_argument
@click.argument("original", required=False)
@click.option("--undo", is_flag=True, help="Reopen it.")
def duplicate(this: Invocation, ref: str, original: str | None, undo: bool) -> None:
    """Cancel an issue as a duplicate. What it blocked waits for the original."""
    if undo == bool(original):
        raise click.UsageError("Give either ORIGINAL or --undo.")
    reply = this.client.call("update_issue", ref=ref, duplicate_of=original)
    outcome = reply["status"] if undo else f"a duplicate of {reply['duplicate_of']}"
    this.show(reply, lambda _: f"{reply['ref']} is {outcome.replace('_', ' ')}.")
