"""Threads: `comment`."""

import sys
from typing import Any

import click

from dibs.commands.base import Invocation, client_command
from dibs.commands.task_text import describe_comment


@client_command()
@click.argument("target")
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--question", is_flag=True, default=None, help="Ask a person. A hold is kept.")
@click.option("--answers", type=int, metavar="ID", help="The question that this answers.")
def comment(this: Invocation, target: str, words: tuple[str, ...], **arguments: Any) -> None:
    """Write in the thread of an issue, a case or a project. Without TEXT, read it.

    A TEXT of - is read from standard input.
    """
    if words:
        text = sys.stdin.read() if words == ("-",) else " ".join(words)
        reply = this.call("add_comment", target=target, text=text, **arguments)
        this.show(reply, _describe_added)
    elif any(arguments.values()):
        raise click.UsageError("Give the TEXT to write.")
    else:
        this.show(_whole_thread(this, target), _describe_thread)


def _whole_thread(this: Invocation, target: str) -> dict[str, Any]:
    page = this.call("list_comments", target=target, limit=100)
    items = page["items"]
    while cursor := page["next_cursor"]:
        page = this.call("list_comments", target=target, limit=100, cursor=cursor)
        items += page["items"]
    return page | {"items": items}


def _describe_added(added: Any) -> str:
    if added["question"]:
        return f"Asked on {added['target']}. Question {added['id']} shows under Needs you."
    return f"Commented on {added['target']}."


def _describe_thread(thread: Any) -> str:
    return "\n\n".join(map(describe_comment, thread["items"])) or "No comments."
