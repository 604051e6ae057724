"""Tying an editor to Dibs: `connect`, `doctor`, and the two commands that editors run."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from dibs import files, tool_sets
from dibs.client import DibsError
from dibs.client.logins import find_login, setting
from dibs.commands.base import ERROR, Invocation, client_command
from dibs.commands.github import connect_github, github_options
from dibs.commands.output import say
from dibs.connect.editors import EDITORS, FORWARDED, dibs_program
from dibs.plugin import upstream
from dibs.plugin.checkout import Checkout
from dibs.plugin.session import Session
from dibs.plugin.stdio import StdioServer


@client_command()
@click.argument("client", type=click.Choice([*EDITORS, "github"]))
@click.option("--undo", is_flag=True, help="Disconnect it again.")
@github_options
def connect(this: Invocation, client: str, undo: bool, **for_github: Any) -> None:
    """Connect an editor in this repository to Dibs, or a project to this repository on GitHub.

    An editor's settings get Dibs's MCP server and hooks. The rest of them is kept as it is, and
    no key is written. GitHub needs a token, from GH_TOKEN, a pipe or a prompt.
    """
    if client == "github":
        connect_github(this, undo, **for_github)
    elif any(for_github.values()):
        raise click.UsageError(f"{client} takes only --undo. The other options are for github.")
    else:
        _connect_editor(this, client, undo)


def _connect_editor(this: Invocation, client: str, undo: bool) -> None:
    from dibs.connect.settings import Settings

    editor, program = EDITORS[client], dibs_program()
    checkout = Checkout()
    note = str(Path(checkout.folder, f"before-{client}"))
    settings = Settings(Path(checkout.root), editor, files.read_json(note).get("parts", []))
    if undo:
        settings.disconnect()
    else:
        settings.connect(program, this.agent)
    changed = settings.save()
    with suppress(OSError):
        files.write_json(note, {"parts": [] if undo else settings.owners})

    state = "disconnected" if undo else "connected"
    if changed:
        lines = [f"{editor.title} is {state} in {settings.root}: changed {' and '.join(changed)}."]
    else:
        lines = [f"{editor.title} was already {state} in {settings.root}."]
    if changed and not undo:
        lines.append(editor.afterwards)
        if program != ["dibs"]:
            lines.append(
                f"The settings name {program[0]}, so they suit this machine alone. To commit "
                "them, install Dibs on the PATH (with pipx or uv tool) and connect again."
            )
    this.show({"client": client, "changed": changed}, lambda _: "\n".join(lines))
    if not undo:
        try:
            find_login(agent=this.agent)
        except DibsError as error:
            say(f"Warning: {error}", err=True)
        # So that even the editor's first start has the tools, should the server be away then.
        with suppress(DibsError), this.client.with_limits(timeout=2, retries=0) as server:
            upstream.fetch_tools(server)


@client_command()
def doctor(this: Invocation) -> None:
    """Check the URL, the key, the clock and each connected editor, and say what is wrong."""
    from dibs.connect.checks import examine

    findings = list(examine(this.agent))
    healthy = all(finding.level != "problem" for finding in findings)
    lines = [f"{each.level:<8} {each.check:<7} {each.detail}" for each in findings]
    reply = {"ok": healthy, "findings": [finding._asdict() for finding in findings]}
    this.show(reply, lambda _: "\n".join(lines))
    if not healthy:
        sys.exit(ERROR)


@client_command()
@click.option("--folder", metavar="PATH", help="The checkout, if it is not the current folder.")
@click.option(
    "--tools",
    type=click.Choice(tool_sets.NAMES),
    default=tool_sets.ALL,
    help="Only the tools for one kind of work, which leaves the model more room.",
)
def mcp(this: Invocation, folder: str | None, tools: str) -> None:
    """Serve Dibs's tools over MCP on stdio. Editors start this; `dibs connect` tells them to."""
    # Editors stop a server with SIGINT, and Python would first wait for its threads.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Gemini CLI passes an unset variable on as empty, and an empty SSL_CERT_FILE trusts nobody.
    for name in FORWARDED:
        if not setting(name):
            os.environ.pop(name, None)
    if setting("DIBS_TASK_ID"):  # Under `dibs run` the lease is the runner's, and so is the agent.
        this.agent = None
    client = this.client
    checkouts = [Checkout(path) for path in (folder, ".") if path and Path(path).is_dir()]
    with suppress(KeyError):
        checkouts.append(Checkout(os.environ["CLAUDE_PROJECT_DIR"]))
    checkout = next((each for each in checkouts if each.git_folder), checkouts[0])
    session = Session.for_process(checkout, client.login.identity, this.session_name, "mcp")
    client.session_id, client.client = session.id, "dibs-mcp"

    with session.living():
        StdioServer(client, session, tools).serve()


@click.command()
@click.argument("client", type=click.Choice(list(EDITORS)))
def hook(client: str) -> None:
    """Take an editor's event on standard input. Editors run this; it always exits with 0."""
    # Listed here for --help. `dibs.__main__` runs the hook without loading click.
