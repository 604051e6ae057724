"""Finding leases, and who has a task."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils import timezone

from holds.models import WITH_HOLDER, Hold, Outcome
from holds.replies import holder_of
from holds.who_holds import holds_on
from inbox.locking import lock_task
from inbox.lookups import no_such_task
from inbox.models import Task
from leases import refusals
from leases.models import Lease
from operations import sql
from workspaces.actors import Actor

LEASE = sql.Columns(Lease, "holds_hold")
FIND_LEASE = f"""
    SELECT {LEASE} FROM holds_hold
    WHERE kind = 'lease' AND workspace_id = %(workspace)s AND target = %(task_id)s
    AND generation = %(generation)s
"""


def lock_lease(actor: Actor, task_id: str, generation: int) -> tuple[Task | None, Lease]:
    """The lease that a call quotes, under its task's lock. The task is None once it is deleted."""
    task = lock_task(actor.workspace.pk, task_id)
    lease = find_lease(actor.workspace.pk, task_id, generation)
    if known := task or lease:
        actor.check_project(known.project_key)
    if lease is None:
        if task is None:
            raise no_such_task(task_id)
        raise refusals.lost(task_id, present_holder(task, timezone.now()))
    lease = as_resumed(task, lease) if task else lease
    if actor.agent and lease.agent_id == actor.agent.pk:
        lease.agent = actor.agent  # already loaded, with its member
    return task, lease


def as_resumed(task: Task, lease: Lease) -> Lease:
    """The lease that carries this one on, if there is one. A running command knows no other."""
    if lease.generation < task.generation and lease.outcome == Outcome.EXPIRED:
        latest = find_lease(task.workspace_id, task.task_id, task.generation)
        if latest and latest.resumed_from and latest.resumed_from <= lease.generation:
            return latest
    return lease


def open_leases(tasks: Iterable[Task]) -> dict[str, Lease]:
    """By work key, the leases on these tasks whose end is not recorded."""
    held = [task for task in tasks if task.held_until]
    if not held:
        return {}
    keys = {task.work_key for task in held}
    leases = Lease.objects.filter(workspace=held[0].workspace_id, work_key__in=keys, ended_at=None)
    return {lease.work_key: lease for lease in leases.select_related(WITH_HOLDER)}


def open_lease(task: Task) -> Lease | None:
    return open_leases([task]).get(task.work_key)


def holds_in_force(task: Task, now: datetime) -> list[Hold]:
    issues = [task.issue_id] if task.issue_id else []
    return holds_on(task.workspace_id, now, work_keys=[task.work_key], issues=issues)


def present_holder(task: Task, now: datetime) -> dict[str, Any] | None:
    holds = holds_in_force(task, now)
    return holder_of(holds[0], now) if holds else None


def find_lease(workspace_id: int, task_id: str, generation: int) -> Lease | None:
    return LEASE.first(FIND_LEASE, workspace=workspace_id, task_id=task_id, generation=generation)
