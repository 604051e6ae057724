"""Which budgets are spent. That is settled when spending or a budget changes, not at each grant."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.db.models import Count, Max, QuerySet, Sum
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from dibs.amounts import dollars
from holds.costs.models import AMOUNTS, Overrun, Spending, day_of
from operations.fields import stamp
from operations.refusal import Refusal
from operations.transactions import pass_gate
from tracker.models import Project
from workspaces import log
from workspaces.actors import Actor
from workspaces.models import Agent, Budgeted, Workspace
from workspaces.signals import budget_changed

SPENDING_GATE = "spending"
"""Held alone to change spending or judge it, so that two reports cannot pass a budget unseen."""
NEVER = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Spent:
    """The spent budgets that bind one agent."""

    overruns: Collection[Overrun] = ()

    @property
    def projects(self) -> tuple[int, ...]:
        return tuple(sorted(each.project_id for each in self.overruns if each.project_id))

    def stops(self, project_id: int | None) -> Overrun | None:
        """What keeps the agent from new work in that project; or, given none, anywhere."""
        return next((each for each in self.overruns if each.project_id in (None, project_id)), None)

    def check(self, project_id: int | None) -> None:
        if overrun := self.stops(project_id):
            raise Refusal(
                "over_budget",
                f"{overrun}. {overrun.reason}",
                cause=overrun.scope,
                available_at=stamp(_next_midnight(timezone.now())),
                next="Finish what you hold. For new work, wait until then or for a higher budget.",
            )


def any_is_spent(workspace: Workspace, now: datetime) -> bool:
    return workspace.over_budget_until is not None and now < workspace.over_budget_until


def spent_for(actor: Actor, now: datetime) -> Spent:
    """This takes no statement while the workspace is within all its budgets."""
    if actor.agent is None or not any_is_spent(actor.workspace, now):
        return Spent()
    return binding(overruns_in([actor.workspace], now), actor.agent)


def overruns_in(workspaces: Iterable[Workspace], now: datetime) -> QuerySet[Overrun]:
    lasting = Overrun.objects.filter(workspace__in=workspaces, until__gt=now)
    return lasting.select_related("project", "agent").order_by("since", "pk")


def binding(overruns: Iterable[Overrun], agent: Agent) -> Spent:
    ours = (each for each in overruns if each.workspace_id == agent.workspace_id)
    return Spent([each for each in ours if each.agent_id in (None, agent.pk)])


def spent_today(owner: Budgeted, now: datetime) -> Spending:
    today = Spending.objects.filter(day=day_of(now))
    if isinstance(owner, Project):
        today = today.filter(workspace=owner.workspace_id, hold__project_key=owner.key)
    elif isinstance(owner, Agent):
        today = today.filter(workspace=owner.workspace_id, hold__agent=owner)
    else:
        today = today.filter(workspace=owner.pk)
    return Spending(**today.aggregate(**{name: Sum(name) for name in AMOUNTS}))


def unlimited_today(workspace: Workspace, now: datetime) -> Counter[str]:
    """What seems to be limited and is not: tokens of no known cost, under dollar budgets alone.

    It counts attempts by their agent's name. One that is still running may yet report its cost.
    """
    unpriced = Spending.objects.filter(
        workspace=workspace,
        day=day_of(now),
        hold__usage__cost_usd=None,
        hold__ended_at__isnull=False,
    )
    groups = list(unpriced.values_list("hold__agent", "hold__project_key").annotate(Count("pk")))
    counts: Counter[str] = Counter()
    if not groups:
        return counts
    agents = workspace.agents.in_bulk({agent for agent, _, _ in groups})
    homes = workspace.projects.filter(key__in={key for _, key, _ in groups}).defer("description")
    projects = {project.key: project for project in homes}
    for agent, key, attempts in groups:
        owners = [workspace, agents[agent], projects.get(key, workspace)]
        in_dollars = any(owner.daily_budget_usd is not None for owner in owners)
        if in_dollars and all(owner.daily_budget_tokens is None for owner in owners):
            counts[agents[agent].name] += attempts
    return counts


def judge(actor: Actor, owner: Budgeted, now: datetime) -> None:
    """Record whether its budget is spent, and tell a person when that is news. Hold the gate."""
    whose = {
        "workspace": actor.workspace,
        "project": owner if isinstance(owner, Project) else None,
        "agent": owner if isinstance(owner, Agent) else None,
    }
    known = Overrun.objects.filter(**whose).first()
    if reason := why_spent(owner, now):
        overrun = known or Overrun(**whose)
        if known is None or known.until <= now:
            overrun.since = now
            about = {"scope": overrun.scope, "reason": reason, "available_at": _next_midnight(now)}
            log.record(actor, "budget.exceeded", overrun.target, now, **about)
        is_zero = 0 in (owner.daily_budget_usd, owner.daily_budget_tokens)
        overrun.reason, overrun.until = reason, NEVER if is_zero else _next_midnight(now)
        overrun.save()
    elif known:
        known.delete()


@receiver([post_save, post_delete], sender=Overrun)
def _mark_workspace(instance: Overrun, **_: Any) -> None:
    """On a signal, since an overrun also goes with its project."""
    workspace = instance.workspace_id
    pass_gate(SPENDING_GATE, workspace, alone=True)
    last = Overrun.objects.filter(workspace=workspace).aggregate(last=Max("until"))["last"]
    outdated = Workspace.objects.filter(pk=workspace).exclude(over_budget_until=last)
    outdated.update(over_budget_until=last)


@receiver(budget_changed)
def _judge_again(actor: Actor, owner: Budgeted, **_: Any) -> None:
    pass_gate(SPENDING_GATE, actor.workspace.pk, alone=True)
    judge(actor, owner, timezone.now())


def why_spent(owner: Budgeted, now: datetime) -> str:
    usd, tokens = owner.daily_budget_usd, owner.daily_budget_tokens
    if not owner.has_budget:
        return ""
    if 0 in (usd, tokens):
        return "The budget is zero."
    today = spent_today(owner, now)
    if usd is not None and (today.cost_usd or 0) >= usd:
        return f"It has spent {dollars(today.cost_usd)} of {dollars(usd)}."
    if tokens is not None and (today.tokens or 0) >= tokens:
        return f"It has used {today.tokens:,} of {tokens:,} tokens."
    return ""


def _next_midnight(now: datetime) -> datetime:
    return datetime.combine(day_of(now) + timedelta(days=1), time.min, UTC)
