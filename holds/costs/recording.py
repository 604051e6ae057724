"""Storing a report of running totals."""

from dataclasses import dataclass
from decimal import Decimal

from django.utils import timezone

from holds.costs import budgets
from holds.costs.models import AMOUNTS, Spending, Usage, day_of
from holds.models import Hold
from operations.transactions import pass_gate
from tracker.models import Project
from workspaces.actors import Actor
from workspaces.models import Agent, Budgeted, Workspace


@dataclass(frozen=True)
class Report:
    cost_usd: Decimal | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    model: str = ""


def record(actor: Actor, attempt: Hold, report: Report) -> Usage:
    """Each total only rises, so a repeated or overtaken report changes nothing."""
    pass_gate(budgets.SPENDING_GATE, attempt.workspace_id, alone=True)
    now = timezone.now()
    usage = Usage.objects.filter(hold=attempt).first() or Usage(hold=attempt)
    rises = {}
    for name in AMOUNTS:
        known, reported = getattr(usage, name), getattr(report, name)
        if reported is not None and (known is None or reported > known):
            rises[name] = reported - (known or 0)
            setattr(usage, name, reported)
    if rises or (report.model and not usage.model):
        usage.model, usage.reported_at = report.model or usage.model, now
        usage.save()
    if rises:
        today = {"workspace_id": attempt.workspace_id, "hold": attempt, "day": day_of(now)}
        spending = Spending.objects.filter(**today).first() or Spending(**today)
        for name, rise in rises.items():
            setattr(spending, name, (getattr(spending, name) or 0) + rise)
        spending.save()
        for owner in _paying_for(attempt):
            budgets.judge(actor, owner, now)
    return usage


def _paying_for(attempt: Hold) -> list[Budgeted]:
    """Those with a budget, read afresh: one may have changed while this waited at the gate."""
    everyone = [
        *Workspace.objects.filter(pk=attempt.workspace_id),
        *Project.objects.filter(workspace=attempt.workspace_id, key=attempt.project_key),
        *Agent.objects.filter(pk=attempt.agent_id),
    ]
    return [owner for owner in everyone if owner.has_budget]
