"""What the client commands share: their options, their session, and their exit statuses."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from dibs.client import Client, DibsError, Refused
from dibs.client.base import given
from dibs.client.logins import setting
from dibs.client.resuming import through_outage
from dibs.commands.output import explain_problem, say, say_json
from dibs.commands.task_text import describe_comment
from dibs.plugin.checkout import Checkout
from dibs.plugin.holder import Holder
from dibs.plugin.ledger import FINISHING_CALLS
from dibs.plugin.session import Session

ERROR, REFUSED, NO_WORK = 1, 3, 4
SOURCES = ("bug", "assignment", "spec_gap", "failure_triage", "review", "merge")

Command = Callable[..., None]


class Invocation:
    """One run of a command. The login and the session are looked up when first needed."""

    def __init__(self, agent: str | None, session: str | None, as_json: bool) -> None:
        self.agent = agent
        self.session_name = session or setting("DIBS_SESSION")
        self.as_json = as_json

    @functools.cached_property
    def client(self) -> Client:
        return Client(agent=self.agent, client="dibs-cli")

    @functools.cached_property
    def holder(self) -> Holder:
        session = Session.for_command(Checkout(), self.client.login.identity, self.session_name)
        self.client.session_id = session.id
        return Holder(self.client, session)

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Call an operation as this session, leaving out the options that were not given."""
        try:
            return self.send(operation, given(**arguments))
        finally:
            while self.holder.remarks:
                say(self.holder.remarks.pop(0), err=self.as_json)

    def send(self, operation: str, arguments: dict[str, Any]) -> Any:
        """Under `dibs run` finished work waits for the server, until the runner's time-out."""
        finishes = operation in FINISHING_CALLS or (
            operation == "update_task_lease" and arguments.get("action") != "heartbeat"
        )
        waits = finishes and setting("DIBS_TASK_ID") and setting("DIBS_GENERATION")
        return through_outage(lambda: self.holder.call(operation, arguments), lambda: not waits)

    def show(self, reply: Any, for_people: Callable[[Any], str]) -> None:
        if self.as_json:
            say_json(reply)
        else:
            say(for_people(reply))
            for message in reply.get("messages", ()) if isinstance(reply, dict) else ():
                say(f"\n{describe_comment(message)}")

    def complain(self, error: DibsError) -> None:
        if self.as_json:
            say_json(error.problem)
        say(explain_problem(error.problem), err=True)


def exit_status(error: DibsError) -> int:
    return REFUSED if isinstance(error, Refused) and error.status == 409 else ERROR


def client_command(name: str | None = None, **settings: Any) -> Callable[[Command], click.Command]:
    """Make a command of a function whose first argument is the `Invocation`."""

    def define(function: Command) -> click.Command:
        @functools.wraps(function)
        def invoke(agent: str | None, session: str | None, as_json: bool, **options: Any) -> None:
            invocation = Invocation(agent, session, as_json)
            try:
                function(invocation, **options)
            except DibsError as error:
                invocation.complain(error)
                sys.exit(exit_status(error))
            except BrokenPipeError:
                raise
            except OSError as error:
                invocation.complain(DibsError(str(error)))
                sys.exit(ERROR)

        command = click.command(name or function.__name__, **settings)(invoke)
        command.params += [
            click.Option(["--agent"], metavar="NAME", help="Use this agent's stored key."),
            click.Option(["--session"], metavar="ID", help="Act as this session."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print the API's reply."),
        ]
        return command

    return define


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda function: functools.reduce(lambda f, add: add(f), reversed(decorators), function)


filter_options = options(
    click.option("--project", metavar="KEY", help="Only this project's tasks."),
    click.option("--source", type=click.Choice(SOURCES), help="Only tasks of this kind."),
    click.option("--label", metavar="NAME", help="Only tasks with this label."),
    click.option("--assigned", metavar="me", help="Only tasks assigned to this agent."),
)
ttl_option = click.option(
    "--ttl", "ttl_seconds", type=int, metavar="SECONDS", help="How long the lease lasts unrenewed."
)
limit_option = click.option("--limit", type=int, help="How many rows; 20 unless given.")
project_option = click.option("--project", metavar="KEY", required=True, help="The project.")
