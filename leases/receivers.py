"""What a change to an agent does to its leases."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from holds.models import Cause
from inbox.locking import lock_task
from leases import endings
from leases.models import Lease
from workspaces.actors import Actor
from workspaces.keys import Reach
from workspaces.models import Agent
from workspaces.signals import agent_disabled, key_revoked


@receiver(agent_disabled)
def withdraw_leases_of_agent(actor: Actor, agent: Agent, **signal: Any) -> None:
    _withdraw(actor, Lease.objects.filter(agent=agent), Cause.AGENT_DISABLED)


@receiver(key_revoked)
def withdraw_leases_out_of_reach(actor: Actor, agent: Agent, reach: Reach, **signal: Any) -> None:
    leases = Lease.objects.filter(agent=agent).exclude(project_key__in=reach.projects)
    _withdraw(actor, leases, Cause.REVOKED, "Its agent's key was revoked.")


def _withdraw(actor: Actor, leases: QuerySet[Lease], cause: Cause, reason: str = "") -> None:
    for task_id in leases.filter(ended_at=None).order_by("target").values_list("target", flat=True):
        task, now = lock_task(actor.workspace.pk, task_id), timezone.now()
        in_force = Lease.objects.in_force(now) & leases
        if task and (lease := in_force.filter(target=task_id).first()):
            endings.withdraw(actor, task, lease, cause, now, reason)
