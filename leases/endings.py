"""The four ways that a lease ends, and what each does to its task. Callers hold the task."""

from collections.abc import Collection
from datetime import datetime

from holds.models import Cause, Outcome
from holds.who_may_end import check_may_end_hold
from inbox import groups, memory
from inbox.models import GONE, NEW_WORK, ON_REQUEST, Absence, ProjectAbsence, Source, Task
from leases import setbacks, supervision, transitions
from leases.lookups import open_leases
from leases.models import Lease
from leases.transitions import Handoff
from workspaces.actors import Actor


def release(
    actor: Actor,
    task: Task,
    lease: Lease,
    handoff: Handoff,
    now: datetime,
    *,
    failed: bool = False,
    question: str = "",
) -> None:
    outcome = Outcome.RELEASED
    transitions.end(actor, task, lease, outcome, now, handoff, failed=failed, question=question)
    setbacks.after_release(actor, task, lease, now)
    regroup(actor, task, now)


def complete(
    actor: Actor, task: Task, lease: Lease, handoff: Handoff, now: datetime, **details: str
) -> None:
    """The caller goes on to finish the work, in the same transaction."""
    supervision.require_passed_check(lease)
    transitions.end(actor, task, lease, Outcome.COMPLETED, now, handoff, **details)
    if memory.remembers(task):
        task.change(**NEW_WORK)


def withdraw(
    actor: Actor, task: Task, lease: Lease, cause: str, now: datetime, reason: str = ""
) -> None:
    transitions.end(actor, task, lease, Outcome.WITHDRAWN, now, cause=str(cause), reason=reason)
    regroup(actor, task, now)


def expire(actor: Actor, task: Task, lease: Lease, now: datetime) -> None:
    """The lease has been over since its deadline. This only writes that down."""
    transitions.record_expiry(actor, task, lease, now)
    setbacks.after_expiry(actor.workspace, task, lease)


def follow_tasks(actor: Actor, tasks: Collection[Task], now: datetime) -> None:
    """After these tasks were derived again: end the leases whose work has gone from under them."""
    never_leased = {task.work_key for task in tasks if not task.generation}
    for task in tasks:
        if task.generation and task.work_key in never_leased:
            transitions.share_with_twins(task)
    leases = open_leases(tasks)
    for task in tasks:
        lease = leases.get(task.work_key)
        if not lease or lease.ended_at or lease.target != task.task_id:
            continue
        if not (cause := why_gone(task, lease)):
            continue
        if not lease.is_in_force(now):
            transitions.record_expiry(actor, task, lease, now)
            continue
        if not _needs_no_permission(actor, task, now):
            check_may_end_hold(actor, task.project, lease, now)
        transitions.end(actor, task, lease, Outcome.WITHDRAWN, now, cause=str(cause), reason="")


def regroup(actor: Actor, task: Task, now: datetime) -> None:
    """A lease keeps a case out of its group, a group's members in, and a fixed task listed."""
    if task.group_keys:
        regroup_errors(actor, task.project_id, task.group_keys, now)


def regroup_errors(actor: Actor, project_id: int, errors: Collection[str], now: datetime) -> None:
    follow_tasks(actor, groups.regroup(project_id, errors, now), now)


def why_gone(task: Task, lease: Lease) -> str:
    """Why the task no longer has a place for this lease, or "" if it has."""
    if task.absence in GONE:
        return task.absence
    if task.project_absence == ProjectAbsence.CLOSED:
        return Cause.PROJECT_CLOSED
    return Cause.REASSIGNED if task.agent_id not in (None, lease.agent_id) else ""


def _needs_no_permission(actor: Actor, task: Task, now: datetime) -> bool:
    """Time ended it, or a person's verdict or spec did, and those never wait for an agent."""
    if task.leaves_at and now >= task.leaves_at:
        return True
    if actor.agent or task.absence == Absence.DELETED:
        return False
    has_spec = task.is_spec_work and task.case is not None and bool(task.case.spec)
    return has_spec or task.source in (Source.FAILURE_TRIAGE, *ON_REQUEST)
