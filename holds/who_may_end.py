"""Who may end a hold by changing its work, and who may delete work. One rule for every route."""

from collections.abc import Collection
from datetime import datetime

from holds.models import Hold
from holds.replies import holder_of
from operations.refusal import Refusal
from tracker.models import Case, Issue, Project
from tracker.permissions import check_manages, manages
from workspaces.actors import Actor
from workspaces.models import Agent


def may_end_hold(actor: Actor, project: Project, agent: Agent) -> bool:
    """An agent its own, a person their agents', and a manager anyone's."""
    is_own = agent == actor.agent if actor.agent else actor.owns(agent)
    return is_own or manages(actor, project)


def check_may_end_hold(actor: Actor, project: Project, hold: Hold, now: datetime) -> None:
    if not may_end_hold(actor, project, hold.agent):
        raise Refusal(
            "forbidden",
            f"This would end {hold.agent}'s {hold.kind} on {hold.target}, "
            f"so it needs someone who manages {project.key}.",
            holder=holder_of(hold, now),
            next="Leave it to its holder, or ask a manager.",
        )


def held_by_others(
    actor: Actor, project: Project, model: type[Issue | Case], ids: Collection[int], now: datetime
) -> dict[int, str]:
    """By id, the agent whose hold in force on that work this actor may not end."""
    if not ids or manages(actor, project):
        return {}
    column = "issue" if model is Issue else "case"
    holds = Hold.objects.in_force(now).filter(**{f"{column}__in": ids})
    return dict(holds.exclude(agent__in=_own_agents(actor)).values_list(column, "agent__name"))


def may_delete(actor: Actor, work: Issue | Case) -> bool:
    return manages(actor, work.project) or not _others_worked_on(actor, work)


def check_may_delete(actor: Actor, work: Issue | Case) -> None:
    if not may_delete(actor, work):
        check_manages(actor, work.project, f"delete {work.ref}, which others have worked on,")


def _others_worked_on(actor: Actor, work: Issue | Case) -> bool:
    own = _own_agents(actor)
    if work.holds.exclude(agent__in=own).exists():
        return True
    own_names = [actor.name, *(f"agent:{agent.name}" for agent in own)]
    return isinstance(work, Case) and work.results.exclude(actor__in=own_names).exists()


def _own_agents(actor: Actor) -> list[Agent]:
    if actor.agent:
        return [actor.agent]
    return list(Agent.objects.filter(member=actor.member)) if actor.member else []
