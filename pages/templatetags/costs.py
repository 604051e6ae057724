"""Costs, tokens and budgets, said alike on every page."""

from typing import Any

from django import template
from django.utils import timezone

from dibs import amounts
from holds.costs.api import CostReply
from holds.costs.models import Usage, day_of
from holds.costs.totals import Scope, Tally, tally
from tracker.models import Issue, Project
from workspaces.models import Agent, Budgeted

register = template.Library()
register.filter("dollars", amounts.dollars)
register.filter("spent", amounts.spent)
register.filter("in_short", amounts.in_short)


@register.filter
def cost(row: dict[str, Any] | Tally | Usage) -> str:
    return amounts.cost_of(_as_reply(row))


@register.filter
def tokens(row: dict[str, Any] | Tally | Usage) -> str:
    return amounts.tokens_of(_as_reply(row))


@register.filter
def budget(owner: Budgeted) -> str:
    usd, count = owner.daily_budget_usd, owner.daily_budget_tokens
    limits = [amounts.dollars(usd)] if usd is not None else []
    limits += [f"{count:,} tokens"] if count is not None else []
    return " or ".join(limits) or "None"


@register.inclusion_tag("costs/of_issue.html", takes_context=True)
def cost_of_issue(context: template.Context, issue: Issue) -> dict[str, Any]:
    scope = Scope(context["request"].workspace, {"issue": issue})
    return {"issue": issue, "total": tally(scope.shares())}


@register.inclusion_tag("costs/today.html", takes_context=True)
def cost_today(context: template.Context, owner: Project | Agent) -> dict[str, Any]:
    is_project, today = isinstance(owner, Project), day_of(timezone.now())
    holds = {"project_key": str(owner)} if is_project else {"agent": owner}
    total = tally(Scope(context["request"].workspace, holds, today, today).shares())
    return {"owner": owner, "filter": "project" if is_project else "agent", "today": total}


def _as_reply(row: dict[str, Any] | Tally | Usage) -> dict[str, Any]:
    if isinstance(row, Usage):
        return {"cost_usd": row.cost_usd, "tokens": row.tokens}
    return CostReply().to_representation(row) if isinstance(row, Tally) else row
