"""Daily budgets as the pages show them."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.urls import reverse

from dibs.amounts import dollars, in_short
from holds.costs import budgets
from holds.costs.models import Overrun, day_of
from holds.costs.totals import Scope, Tally, tallies, tally
from operations.fields import WithExtras
from tracker.permissions import manages
from workspaces.actors import Actor
from workspaces.models import Budgeted, Workspace

HAS_BUDGET = ~Q(daily_budget_usd=None, daily_budget_tokens=None)
NEARLY_SPENT = 0.8


class Meter(NamedTuple):
    label: str
    share: float

    @property
    def tone(self) -> str:
        return "red" if self.share >= 1 else "amber" if self.share >= NEARLY_SPENT else "green"


class Standing(NamedTuple):
    name: str
    meters: list[Meter]


def todays_budgets(workspace: Workspace, now: datetime) -> list[Standing]:
    shares = list(Scope(workspace, since=day_of(now), until=day_of(now)).shares())
    by_project = tallies(shares, lambda share: share.project)
    by_agent = tallies(shares, lambda share: share.agent)
    owners: list[tuple[str, Budgeted, Tally | None]] = [("The workspace", workspace, tally(shares))]
    for project in workspace.projects.filter(HAS_BUDGET).order_by("key"):
        owners.append((f"Project {project}", project, by_project.get(project.key)))
    for agent in workspace.agents.filter(HAS_BUDGET, disabled_at=None).order_by("folded_name"):
        owners.append((f"Agent {agent}", agent, by_agent.get(agent.name)))
    return [
        Standing(name, list(_meters(owner, today or Tally())))
        for name, owner, today in owners
        if owner.has_budget
    ]


def spent_budgets(actor: Actor, now: datetime) -> list[Any]:
    """For Needs you."""
    if not budgets.any_is_spent(actor.workspace, now):
        return []
    return [
        WithExtras(
            overrun,
            heading=str(overrun),
            ends_by_itself=overrun.until != budgets.NEVER,
            change_at=_where_to_change(actor, overrun),
        )
        for overrun in budgets.overruns_in([actor.workspace], now)
        if not (overrun.project and overrun.project.is_closed)
        and not (overrun.agent and overrun.agent.disabled_at)
    ]


def unlimited_spending(workspace: Workspace, now: datetime) -> str:
    """In words, if there is any today."""
    counts = budgets.unlimited_today(workspace, now)
    if not (attempts := counts.total()):
        return ""
    names = ", ".join(sorted(counts))
    return (
        f"Today {attempts:,} attempt{pluralize(attempts)} by {names} reported tokens "
        "but no cost, as those of Codex and Gemini CLI always do. Set a daily budget in tokens too."
    )


def _meters(owner: Budgeted, today: Tally) -> Iterator[Meter]:
    if (limit := owner.daily_budget_usd) is not None:
        spent = dollars(today.cost_usd if today.attempts else 0, len(today.without_cost))
        yield Meter(f"{spent} of {dollars(limit)}", _share(today.cost_usd, limit))
    if (limit := owner.daily_budget_tokens) is not None:
        used = in_short(today.tokens if today.attempts else 0, len(today.without_tokens))
        yield Meter(f"{used} of {in_short(limit)} tokens", _share(today.tokens, limit))


def _share(used: Decimal | int | None, limit: Decimal | int) -> float:
    return float(used or 0) / float(limit) if limit else 1


def _where_to_change(actor: Actor, overrun: Overrun) -> str:
    if overrun.project:
        may = manages(actor, overrun.project)
        return reverse("edit-project", args=[overrun.project.key]) if may else ""
    if not actor.is_admin:
        return ""
    return reverse("agent", args=[overrun.agent.name]) if overrun.agent else reverse("settings")
