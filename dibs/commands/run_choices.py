"""What `dibs run` starts, prepares and checks with: its flags, or the repository's defaults."""

from typing import NamedTuple

import click

from dibs.commands.base import options
from dibs.commands.output import say
from dibs.runner.defaults import FILE, read_defaults
from dibs.runner.programs import PlainCommand, Program
from dibs.runner.programs.clients import CLIENTS
from dibs.runner.programs.coding_client import CodingClient

client_options = options(
    click.option("--with", "client", type=click.Choice(list(CLIENTS)), help="Run this client."),
    click.option("--prompt", metavar="TEXT", help="Add these instructions to the client's prompt."),
    click.option("--allow", metavar="COMMAND", multiple=True, help="Let the client run this too."),
)


class Choices(NamedTuple):
    """As the flags give them: None is no choice, and an empty text turns a default off."""

    words: tuple[str, ...]
    client: str | None
    prompt: str | None
    allow: tuple[str, ...]
    setup: str | None
    verify: str | None

    @property
    def is_plain(self) -> bool:
        """Whether the words are a command, and not arguments for a client."""
        return bool(self.words) and not self.client and not self.words[0].startswith("-")


class Chosen(NamedTuple):
    program: Program
    setup: str | None
    verify: str | None


def choose(flags: Choices, *, worktree: bool) -> Chosen:
    if flags.is_plain and (flags.prompt or flags.allow):
        raise click.UsageError("--prompt and --allow go with --with, not with a command.")
    defaults = read_defaults(fetch=worktree or not flags.is_plain)
    program: Program
    if flags.is_plain:
        program = PlainCommand(flags.words)
    elif client := flags.client or defaults.client:
        prompt = either(flags.prompt, defaults.prompt)
        program = CLIENTS[client](flags.words, prompt or "", flags.allow or defaults.allow)
    else:
        raise click.UsageError(
            f"Say what to run: --with CLIENT, or -- COMMAND, or `client` in {FILE} on the "
            "default branch."
        )
    program.require_installed()
    if isinstance(program, CodingClient) and not program.reports_cost:
        say(f"dibs: {program.name} reports no cost: only daily_budget_tokens limits it.", err=True)
    setup, verify = either(flags.setup, defaults.setup), either(flags.verify, defaults.verify)
    return Chosen(program, setup, verify)


def either(flag: str | None, default: str) -> str | None:
    return (default if flag is None else flag).strip() or None
