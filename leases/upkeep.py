"""Writing down the expiries that nobody has come across."""

from functools import partial

from django.utils import timezone

from inbox import upkeep
from inbox.locking import lock_task
from leases import endings
from leases.lookups import open_lease
from leases.models import Lease
from operations.transactions import in_transaction
from workspaces.actors import Actor
from workspaces.models import Workspace


def before_read(actor: Actor) -> None:
    """Where expiries park tasks, people hear of it without a worker."""
    if actor.workspace.max_expiries:
        record_expiries(actor.workspace)
    upkeep.before_read(actor)


def record_expiries(workspace: Workspace) -> None:
    open_leases = Lease.objects.filter(workspace=workspace, ended_at=None)
    expired = open_leases.filter(expires_at__lte=timezone.now())
    for task_id in expired.values_list("target", flat=True):
        in_transaction(partial(_record, Actor.server(workspace), task_id))


def _record(actor: Actor, task_id: str) -> None:
    task, now = lock_task(actor.workspace.pk, task_id), timezone.now()
    if task and task.has_expired_lease(now) and (lease := open_lease(task)):
        endings.expire(actor, task, lease, now)
        endings.regroup(actor, task, now)
