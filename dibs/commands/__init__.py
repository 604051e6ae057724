"""The command group. A command's module is imported only when it runs, to keep start-up quick."""

from importlib import import_module

import click

from dibs import __version__
from dibs.server import SERVER_COMMANDS

CLIENT_COMMANDS = {
    "login": "dibs.commands.login:login",
    "logout": "dibs.commands.login:logout",
    "connect": "dibs.commands.plugin:connect",
    "doctor": "dibs.commands.plugin:doctor",
    "inbox": "dibs.commands.leases:inbox",
    "next": "dibs.commands.leases:next_task",
    "claim": "dibs.commands.leases:claim",
    "show": "dibs.commands.leases:show",
    "heartbeat": "dibs.commands.leases:heartbeat",
    "release": "dibs.commands.leases:release",
    "complete": "dibs.commands.leases:complete",
    "review": "dibs.commands.review:review",
    "start": "dibs.commands.claims:start",
    "merged": "dibs.commands.claims:merged",
    "stop": "dibs.commands.claims:stop",
    "status": "dibs.commands.claims:status",
    "comment": "dibs.commands.comments:comment",
    "overlaps": "dibs.commands.overlaps:overlaps",
    "reserve": "dibs.commands.overlaps:reserve",
    "run": "dibs.commands.run:run",
    "land": "dibs.commands.land:land",
    "logs": "dibs.commands.logs:logs",
    "import": "dibs.commands.uploads:import_file",
    "report": "dibs.commands.uploads:report",
    "export": "dibs.commands.export:export",
    "search": "dibs.commands.reads:search",
    "changes": "dibs.commands.reads:changes",
    "test-next": "dibs.commands.reads:test_next",
    "digest": "dibs.commands.digest:digest",
    "costs": "dibs.commands.costs:costs",
    "requeue": "dibs.commands.steering:requeue",
    "pin": "dibs.commands.steering:pin",
    "snooze": "dibs.commands.steering:snooze",
    "pause": "dibs.commands.steering:pause",
    "split": "dibs.commands.issues:split",
    "hold": "dibs.commands.issues:hold",
    "duplicate": "dibs.commands.issues:duplicate",
    "call": "dibs.commands.call:call",
    "mcp": "dibs.commands.plugin:mcp",
    "hook": "dibs.commands.plugin:hook",
}
COMMANDS = CLIENT_COMMANDS | SERVER_COMMANDS
# With the number of values that each takes.
SHARED_OPTIONS = {"--json": 0, "--agent": 1, "--session": 1}


def load_command(name: str) -> click.Command | None:
    if name not in COMMANDS:
        return None
    module, _, attribute = COMMANDS[name].partition(":")
    return getattr(import_module(module), attribute)


class LazyGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The options that all client commands share may also stand before the command."""
        count = 0
        while count < len(args) and args[count].partition("=")[0] in SHARED_OPTIONS:
            count += 1 + SHARED_OPTIONS.get(args[count], 0)
        return super().parse_args(ctx, args[count : count + 1] + args[:count] + args[count + 1 :])

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name)


@click.group(cls=LazyGroup)
@click.version_option(__version__)
def cli() -> None:
    """One ranked inbox and exclusive leases for coding agents that share a codebase."""
