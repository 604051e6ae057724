"""The command group. A command's module is imported only when it runs, to keep start-up quick."""

from importlib import import_module

import click

from dibs import __version__
from dibs.server import SERVER_COMMANDS

CLIENT_COMMANDS: dict[str, str] = {}
COMMANDS = CLIENT_COMMANDS | SERVER_COMMANDS


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        return getattr(import_module(module), attribute)


@click.group(cls=LazyGroup)
@click.version_option(__version__)
def cli() -> None:
    """One ranked inbox and exclusive leases for coding agents that share a codebase."""
