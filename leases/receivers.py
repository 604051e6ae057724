"""What a change to an agent does to its leases."""

from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from holds.models import Cause
from inbox.locking import lock_task
from leases import endings
from leases.models import Lease
from workspaces.actors import Actor
from workspaces.models import Agent
from workspaces.signals import agent_disabled


@receiver(agent_disabled)
def withdraw_leases_of_agent(actor: Actor, agent: Agent, **signal: Any) -> None:
    held = Lease.objects.filter(agent=agent, ended_at=None).order_by("target")
    for task_id in held.values_list("target", flat=True):
        task, now = lock_task(actor.workspace.pk, task_id), timezone.now()
        if task and (
            lease := Lease.objects.in_force(now).filter(agent=agent, target=task_id).first()
        ):
            endings.withdraw(actor, task, lease, Cause.AGENT_DISABLED, now)
