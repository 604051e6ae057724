"""What a change to an agent, or to the idle time, does to claims."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from claims import transitions
from claims.models import Claim
from claims.targets import lock_claim
from holds.models import Outcome
from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.keys import Reach
from workspaces.models import Agent
from workspaces.signals import agent_disabled, idle_time_changed, key_revoked


@receiver([agent_disabled, key_revoked])
def end_claims_of_agent(
    actor: Actor, agent: Agent, reach: Reach | None = None, **signal: Any
) -> None:
    claims = Claim.objects.filter(agent=agent).exclude(
        project_key__in=reach.projects if reach else ()
    )
    for claim, now in _each_in_force(actor, claims):
        transitions.end(actor, claim, Outcome.STOPPED, now)


@receiver(idle_time_changed)
def apply_idle_time(actor: Actor, **signal: Any) -> None:
    for claim, now in _each_in_force(actor, Claim.objects.all()):
        transitions.apply_idle_time(claim, now)


def _each_in_force(actor: Actor, claims: QuerySet[Claim]) -> Iterator[tuple[Claim, datetime]]:
    """Each claim under its target's locks; it is reconciled when the caller returns."""
    server = Actor.server(actor.workspace, actor.name)
    open_claims = claims.filter(workspace=actor.workspace, ended_at=None)
    for claim_id in open_claims.order_by("project", "issue").values_list("pk", flat=True):
        try:
            claim, target = lock_claim(server, claim_id)
        except Refusal:
            continue  # its target was deleted meanwhile
        now = timezone.now()
        if claim.is_in_force(now):
            yield claim, now
            target.reconcile(server, now)
