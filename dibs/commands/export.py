"""`dibs export`."""

from pathlib import Path

import click

from dibs.commands.base import Invocation, client_command
from dibs.commands.output import say, say_file
from dibs.commands.times import time_ago


@client_command()
@click.argument("what", type=click.Choice(["issues", "cases", "log"]))
@click.option("--project", metavar="KEY", help="For issues and cases: the project.")
@click.option("--format", "form", type=click.Choice(["csv", "json"]), help="CSV unless given.")
@click.option("--since", type=time_ago, metavar="WHEN", help="For the log: such as 7d, or a time.")
@click.option("--until", type=time_ago, metavar="WHEN", help="For the log.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="To a file.")
def export(
    this: Invocation, what: str, form: str | None, output: Path | None, **filters: str | None
) -> None:
    """Write a project's issues or cases, or the Logs, as CSV or JSON."""
    if (what == "log") == bool(filters["project"]):
        raise click.UsageError("--project is needed for issues and cases, and only for them.")
    as_json = this.as_json or (output is not None and output.suffix.lower() == ".json")
    # The file is opened only once all of it has come, so a failure leaves an older one intact.
    content = this.client.download(
        f"export_{what}", format=form or ("json" if as_json else "csv"), **filters
    )
    if output is None or str(output) == "-":
        say_file(content)
    else:
        output.touch(0o600)
        output.write_bytes(content)
        say(f"Wrote {output}.", err=True)
