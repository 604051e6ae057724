"""The companion reads: `search`, `changes` and `test-next`."""

from typing import Any

import click

from dibs.commands.base import Invocation, client_command, limit_option, project_option
from dibs.commands.output import relative, table

STATUSES = ("open", "in_review", "done", "cancelled")


@client_command()
@click.argument("words", nargs=-1, required=True)
@click.option("--project", metavar="KEY", help="Only this project's issues.")
@click.option("--status", type=click.Choice(STATUSES), help="Only issues with this status.")
@click.option("--cursor", help="Read on from an earlier search.")
@limit_option
def search(this: Invocation, words: tuple[str, ...], **arguments: Any) -> None:
    """Find issues by their words, their ref, or their source's id."""

    def for_people(reply: Any) -> str:
        rows = [(each["ref"], each["status"], each["title"]) for each in reply["items"]]
        lines = [table(("REF", "STATUS", "TITLE"), rows) if rows else "No issue matches."]
        lines += [f"There are more: --cursor {cursor}"] if (cursor := reply["next_cursor"]) else []
        return "\n".join(lines)

    this.show(this.call("search_issues", q=" ".join(words), **arguments), for_people)


@client_command()
@project_option
@click.option("--cursor", help="Acknowledge everything before this cursor, and read on from it.")
@click.option("--consumer", metavar="NAME", help="Keeps one job's place apart from another's.")
@click.option("--ack", is_flag=True, help="Acknowledge what is printed, so it is not shown again.")
@limit_option
def changes(this: Invocation, ack: bool, **arguments: Any) -> None:
    """Show what changed in a project since this agent last acknowledged."""

    def for_people(reply: Any) -> str:
        if not reply["changes"]:
            return "Nothing has changed."
        rows = [
            (relative(each["at"]), each["kind"], each["ref"][:20], each["actor"], each["summary"])
            for each in reply["changes"]
        ]
        lines = [table(("WHEN", "KIND", "REF", "BY", "SUMMARY"), rows)]
        lines += ["There are more."] if reply["has_more"] else []
        lines += [] if ack else [f"To acknowledge these and read on: --cursor {cursor}"]
        return "\n".join(lines)

    reply = this.call("whats_changed_since", **arguments)
    cursor = reply["next_cursor"]
    this.show(reply, for_people)
    if ack:
        this.call("whats_changed_since", **arguments | {"cursor": cursor, "limit": 1})


@client_command("test-next")
@project_option
@limit_option
def test_next(this: Invocation, **arguments: Any) -> None:
    """Show what most needs testing in a project, and why."""

    def for_people(reply: Any) -> str:
        rows = []
        for item in reply["items"]:
            rows.append((item["kind"], item["ref"], item["title"]))
            rows += [("", "", f"· {part['reason']}") for part in item["explain"]]
            if item["claim_args"]:
                rows.append(("", "", f"dibs claim {item['claim_args']['task_id']}"))
        return table(("KIND", "REF", "TITLE"), rows) if rows else "Nothing stands out."

    this.show(this.call("what_should_i_test_next", **arguments), for_people)
