"""The geometry of the chart of costs: a bar for each day, on a square that the page stretches."""

from dataclasses import dataclass
from datetime import date
from math import ceil
from typing import Any, NamedTuple

from dibs import amounts
from pages.work.pool_chart import SIDE, round_top

BAR_SHARE = 0.8
LOWEST_BAR = SIDE / 100
"""So that a day of unknown cost does not look like one without work."""


class Bar(NamedTuple):
    day: date
    label: str
    tone: str
    outline: str


@dataclass(frozen=True)
class Chart:
    measure: str
    other: str
    bars: list[Bar]
    levels: list[str]
    days: tuple[date, date]


def draw(costs: dict[str, Any], measure: str | None) -> Chart | None:
    """None for a single day. Unless asked, it is of tokens only if no cost is known."""
    first, last = date.fromisoformat(costs["since"]), date.fromisoformat(costs["until"])
    if first == last:
        return None
    if measure not in ("cost", "tokens"):
        measure = "tokens" if costs["totals"]["cost_usd"] is None else "cost"
    is_cost = measure == "cost"
    column, in_words = ("cost_usd", amounts.cost_of) if is_cost else ("tokens", amounts.tokens_of)
    most = max((row[column] or 0 for row in costs["days"]), default=0)
    top = round_top(ceil(most * 100)) / 100 if is_cost else round_top(most)
    width, bars = SIDE / ((last - first).days + 1), []
    for row in costs["days"]:
        day = date.fromisoformat(row["day"])
        left = width * ((day - first).days + (1 - BAR_SHARE) / 2)
        right = left + width * BAR_SHARE
        roof = SIDE - max(SIDE * (row[column] or 0) / top, LOWEST_BAR)
        corners = [(left, SIDE), (left, roof), (right, roof), (right, SIDE)]
        tone = "amber" if row[f"attempts_without_{measure}"] else "blue"
        bars.append(Bar(day, in_words(row), tone, " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)))
    label = amounts.dollars if is_cost else amounts.in_short
    levels = [label(top * share) for share in (1, 0.5, 0)]
    return Chart(measure, "tokens" if is_cost else "cost", bars, levels, (first, last))
