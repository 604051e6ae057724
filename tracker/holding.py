"""Who may end a hold by changing its work, and who may delete work. One rule for every route."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from operations.refusal import Refusal
from tracker.models import Case, Issue, Project
from tracker.news import finding_holds
from tracker.permissions import check_manages, manages
from workspaces.actors import Actor
from workspaces.models import Agent


def may_end_hold(actor: Actor, project: Project, agent: Agent) -> bool:
    """An agent its own, a person their agents', and a manager anyone's."""
    is_own = agent == actor.agent if actor.agent else actor.owns(agent)
    return is_own or manages(actor, project)


def check_may_end_hold(
    actor: Actor, project: Project, agent: Agent, holder: dict[str, Any]
) -> None:
    if not may_end_hold(actor, project, agent):
        work = holder.get("task_id") or holder["target"]
        raise Refusal(
            "forbidden",
            f"This would end {agent}'s {holder['kind']} on {work}, "
            f"so it needs someone who manages {project.key}.",
            holder=holder,
            next="Leave it to its holder, or ask a manager.",
        )


def held_by_others(
    actor: Actor, project: Project, model: type[Issue | Case], ids: Collection[int], now: datetime
) -> dict[int, str]:
    """By id, the agent whose hold in force on that work this actor may not end."""
    if not ids or manages(actor, project):
        return {}
    found = (
        holds.values_list("work_id", "agent__name") for holds in _others(actor, model, ids, now)
    )
    return dict(pair for pairs in found for pair in pairs)


def may_delete(actor: Actor, work: Issue | Case) -> bool:
    return manages(actor, work.project) or not _others_worked_on(actor, work)


def check_may_delete(actor: Actor, work: Issue | Case) -> None:
    if not may_delete(actor, work):
        check_manages(actor, work.project, f"delete {work.ref}, which others have worked on,")


def _others_worked_on(actor: Actor, work: Issue | Case) -> bool:
    if any(holds.exists() for holds in _others(actor, type(work), [work.pk], None)):
        return True
    own_names = [actor.name, *(f"agent:{agent.name}" for agent in _own_agents(actor))]
    return isinstance(work, Case) and work.results.exclude(actor__in=own_names).exists()


def _others(
    actor: Actor, model: type[Issue | Case], ids: Collection[int], now: datetime | None
) -> Iterator[QuerySet[Any]]:
    issues, cases = (ids, ()) if model is Issue else ((), ids)
    for _, holds in finding_holds.send(None, issues=issues, cases=cases, now=now):
        yield holds.exclude(agent__in=_own_agents(actor))


def _own_agents(actor: Actor) -> list[Agent]:
    return [actor.agent] if actor.agent else list(Agent.objects.filter(member=actor.member))
