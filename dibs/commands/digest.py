"""`dibs digest`: what happened in a period, and what waits for a person."""

from datetime import datetime
from typing import Any

import click

from dibs.amounts import spent
from dibs.commands.base import Invocation, client_command, limit_option
from dibs.commands.output import one_line, relative, table
from dibs.commands.times import time_ago

OUTCOMES = ("done", "failed", "expired", "waiting")
HEADINGS = {"waiting": "Needs you", "failed": "Failed", "expired": "Expired", "done": "Done"}
BARS = "▁▂▃▄▅▆▇█"
CHART_WIDTH = 60


@client_command()
@click.option("--since", type=time_ago, metavar="WHEN", help="Such as 12h, 7d or a time (24h).")
@click.option("--until", type=time_ago, metavar="WHEN", help="Now unless given.")
@click.option("--project", metavar="KEY", help="Only this project.")
@limit_option
def digest(this: Invocation, **arguments: Any) -> None:
    """Sum up a period: what landed, what it cost, and what needs you."""
    this.show(this.call("get_digest", **arguments), _describe)


def _describe(reply: Any) -> str:
    since, until = (datetime.fromisoformat(reply[end]).astimezone() for end in ("since", "until"))
    period = f"{since:%Y-%m-%d %H:%M} to {until:%Y-%m-%d %H:%M %Z}"
    tallies = [*reply["agents"], {"agent": "(all)", **reply["totals"]}]
    parts = [
        f"{reply['project'] or 'All projects'}, {period}\n{_headline(reply)}",
        table(
            [name.upper() for name in ("agent", *OUTCOMES)],
            ([tally[name] for name in ("agent", *OUTCOMES)] for tally in tallies),
        ),
    ]
    if len(ready := [point["ready"] for point in reply["pool"]]) > 1:
        parts.append(f"Ready tasks: {ready[0]:,} {chart(ready)} {ready[-1]:,}")
    waiting, *others = (reply[outcome] and _section(reply, outcome) for outcome in HEADINGS)
    parts += [waiting, reply["landed"] and _landed(reply), *others]
    return "\n\n".join(filter(None, parts))


def _headline(reply: Any) -> str:
    counts = f"{reply['landed_count']:,} landed, {reply['totals']['waiting']:,} waiting for you."
    return f"{counts} Cost: {spent(reply['cost'])}." if reply["cost"]["attempts"] else counts


def _landed(reply: Any) -> str:
    items, total = reply["landed"], reply["landed_count"]
    newest = f"the newest {len(items)} of {total:,}, " * (total > len(items))
    lines = [
        f"  {item['ref']}  {one_line(item['title'])} "
        f"({item['commit'][:10]}, {relative(item['at'])}, cost {spent(item)})"
        for item in items
    ]
    return "\n".join([f"Landed ({newest}cost {spent(reply['landed_cost'])})", *lines])


def _section(reply: Any, outcome: str) -> str:
    items, total = reply[outcome], reply["totals"][outcome]
    lines = [
        HEADINGS[outcome] + (f" (the newest {len(items)} of {total:,})" * (total > len(items)))
    ]
    for item in items:
        how = ", ".join(filter(None, [item["kind"].replace("_", " "), item["agent"]]))
        lines.append(
            f"  {item['target']}  {one_line(item['title'])} ({how}, {relative(item['at'])})"
        )
        if item["note"] and outcome != "done":
            lines.append(f"    {one_line(item['note'], 300)}")
    return "\n".join(lines)


def chart(values: list[int]) -> str:
    """One line of bars, each the highest of the values that it stands for."""
    step, top = -(-len(values) // CHART_WIDTH), max(values) or 1
    peaks = (max(values[start : start + step]) for start in range(0, len(values), step))
    return "".join(BARS[round(peak / top * (len(BARS) - 1))] for peak in peaks)
