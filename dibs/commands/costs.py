"""`dibs costs`: what the agents' work has cost."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import click

from dibs.amounts import cost_of, dollars, tokens_of
from dibs.commands.base import Invocation, client_command, limit_option
from dibs.commands.output import count, one_line, table

BY = {
    "day": lambda row: row["day"],
    "agent": lambda row: row["agent"],
    "project": lambda row: row["project"],
    "issue": lambda row: f"{row['ref']}  {one_line(row['title'], 50)}",
    "attempt": lambda row: f"{row['target']} #{row['generation'] or 'claim'} by {row['agent']}",
}


def first_day(text: str) -> str:
    if text.endswith("d") and text[:-1].isdecimal() and 0 < int(text[:-1]) < 10_000:
        return (datetime.now(UTC).date() - timedelta(days=int(text[:-1]) - 1)).isoformat()
    return last_day(text)


def last_day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("Give a day such as 2030-01-31. --since also takes 7d.") from None


@client_command()
@click.option("--since", type=first_day, metavar="DAY", help="A day in UTC, or such as 7d (30d).")
@click.option("--until", type=last_day, metavar="DAY", help="Today unless given.")
@click.option("--project", metavar="KEY", help="Only this project.")
@click.option("--issue", metavar="REF", help="Only this issue.")
@click.option("--of", "agent_name", metavar="AGENT", help="Only this agent's attempts.")
@click.option("--by", type=click.Choice(list(BY)), multiple=True, help="Only these tables.")
@limit_option
def costs(this: Invocation, agent_name: str | None, by: tuple[str, ...], **arguments: Any) -> None:
    """Show what was spent: by day, agent, project, issue and attempt."""
    reply = this.call("get_costs", agent=agent_name, **arguments)
    this.show(reply, lambda reply: _describe(reply, by or tuple(BY)))


def _describe(reply: Any, by: tuple[str, ...]) -> str:
    period, totals = f"{reply['since']} to {reply['until']} UTC", reply["totals"]
    if not totals["attempts"]:
        return f"No attempts from {period}."
    lines = [f"{period}, {count(totals['attempts'], 'attempt')}", f"Cost: {cost_of(totals)}"]
    if unknown := totals["attempts_without_cost"]:
        lines[-1] += f" ({count(unknown, 'attempt')} reported none)"
    lines.append(f"Tokens: {tokens_of(totals)}")
    if finished := reply["finished_issues"]:
        known = finished - reply["finished_issues_without_cost"]
        each = dollars(reply["cost_per_finished_issue_usd"])
        lines.append(f"Per finished issue: {each} (known for {known:,} of {finished:,})")
    tables = (
        table(
            [name.upper(), "COST", "TOKENS"],
            ([BY[name](row), cost_of(row), tokens_of(row)] for row in reply[f"{name}s"]),
        )
        for name in by
        if reply[f"{name}s"]
    )
    return "\n\n".join(["\n".join(lines), *tables])
