"""`dibs overlaps` and `dibs reserve`: where this checkout's work meets others'."""

from typing import Any

import click

from dibs.commands.base import Invocation, client_command
from dibs.commands.output import one_line, table
from dibs.footprints.shape import MOST_PATH_BYTES
from dibs.footprints.wording import lines_in_words
from dibs.plugin.footprints import Sender, held_in


@client_command()
def overlaps(this: Invocation) -> None:
    """List where others' unlanded work meets this checkout's changes."""
    session = this.holder.session
    reply = Sender(this.client, session.id).send_and_list(
        session.checkout.root, list(held_in(session))
    )
    this.show(reply, _describe)


@client_command()
@click.argument("globs", nargs=-1, required=True)
def reserve(this: Invocation, globs: tuple[str, ...]) -> None:
    """Announce the paths that you will edit, from the top of the repository."""
    reply = this.call("reserve_paths", paths=list(globs))
    reserved = one_line(", ".join(reply["reserved"]), MOST_PATH_BYTES)
    this.show(reply, lambda reply: f"Reserved until your hold ends: {reserved}\n{_describe(reply)}")


def _describe(reply: Any) -> str:
    if reply.get("turned_off"):
        return "A project that this may be for has turned footprints off, so nothing was sent."
    if reply.get("outside_git"):
        return "This folder is not in a git repository, so it has no overlaps."
    rows = (
        [
            item["level"],
            one_line(item["path"], MOST_PATH_BYTES),
            lines_in_words(item["lines"]).partition(" ")[2],
            (item["task"] or "another project") + ("" if item["state"] == "held" else " (waiting)"),
            item["agent"] or "",
            item["branch"] or "",
        ]
        for item in reply["items"]
    )
    headings = ["LEVEL", "PATH", "LINES", "WITH", "AGENT", "BRANCH"]
    lines = [table(headings, rows) if reply["items"] else "No overlaps."]
    if reply.get("next_cursor"):
        lines.append("There are more: `dibs overlaps` lists them all.")
    if reply.get("cut"):
        lines.append("This change is too large to compare whole, so some overlaps may be missing.")
    return "\n".join(lines)
