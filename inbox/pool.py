"""Which tasks are on offer, in order; and for one that is not, why."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from inbox.models import GONE, LISTED, RANK, Absence, ProjectAbsence, Task, TaskLabel
from leases.models import PASSED_OVER_FOR, Lease, LeaseQuerySet
from operations.operation import Arguments
from operations.prepared import prepared
from tracker.lookups import find_project
from workspaces.actors import Actor
from workspaces.holders import Holder
from workspaces.models import Workspace

LABEL_RANK = (
    "-label_rows__pinned",
    "-label_rows__score",
    "label_rows__source_updated_at",
    "label_rows__task_key",
)
REASONS: dict[str, str] = {
    Absence.FINISHED: "its work is finished or closed",
    Absence.REASSIGNED: "it is not assigned to Any agent",
    Absence.DELETED: "its work was deleted",
    Absence.BLOCKED: "it is blocked by unfinished work",
    Absence.STOOD_IN: "an assignment to write its spec stands in for it",
    ProjectAbsence.CLOSED: "its project is closed",
    ProjectAbsence.PAUSED: "its project's inbox is paused",
    "assigned": "it is assigned to another agent",
    "grouped": "it is part of a group of failures with one cause",
    "parked": "it is parked until a person requeues it",
    "cooling": "it is cooling down after failed or expired attempts",
    "snoozed": "it is snoozed",
}


@dataclass(frozen=True)
class Filter:
    project_id: int | None = None
    source: str = ""
    label: str = ""
    agent_id: int | None = None
    """Work assigned to this agent, in place of the pool."""

    @classmethod
    def of(cls, actor: Actor, arguments: Arguments) -> "Filter":
        key = arguments.get("project") or actor.project_key
        project_id = find_project(actor, key).pk if key else None
        return cls(project_id, arguments.get("source", ""), arguments.get("label", "").casefold())


def free_at(now: datetime, *, include_held: bool = False) -> QuerySet[Task]:
    """The tasks in any inbox. Every deadline is in the filter, so none waits for a job."""
    conditions = [LISTED, _passed("cooling_until", now), _passed("snoozed_until", now)]
    conditions.append(Q(leaves_at=None) | Q(leaves_at__gt=now))
    conditions.append(_passed("crash_wait_until", now) | _has_no_expired_lease(now))
    if not include_held:
        conditions += [_passed("held_until", now), _passed("claimed_until", now)]
    return Task.objects.filter(*conditions)


def ranked(
    workspace: Workspace, wanted: Filter, now: datetime, *, include_held: bool = False
) -> QuerySet[Task]:
    """One inbox, best first."""
    return _ranked(now, include_held, *_scope(workspace, wanted))


def lock_best(
    workspace: Workspace, wanted: Filter, holder: Holder, now: datetime, *, skip_locked: bool
) -> Task | None:
    """The top row that this holder does not pass over, locked."""
    recent = (holder.agent.pk, holder.session_id, now - PASSED_OVER_FOR)
    return next(iter(_lock_best(skip_locked, *recent, now, *_scope(workspace, wanted))), None)


def passed_over(holder: Holder, now: datetime) -> LeaseQuerySet:
    """The leases whose tasks claim-next does not offer this holder again yet."""
    since = now - PASSED_OVER_FOR
    revoked = Lease.objects.revoked_from(holder.agent.pk, since)
    return _released(holder.agent.pk, holder.session_id, since) | revoked


def parked(workspace: Workspace) -> QuerySet[Task]:
    return _unfinished(workspace).filter(parked_at__isnull=False)


def cooling_after_crashes(workspace: Workspace, now: datetime) -> QuerySet[Task]:
    """The tasks that wait because their leases keep expiring, whether or not that is recorded."""
    recorded = Q(held_until=None, cooling_until=F("crash_wait_until"))
    waiting = _unfinished(workspace).filter(crash_wait_until__gt=now, parked="")
    return waiting.filter(Q(held_until__lte=now) | recorded)


def expires_into_parking(task: Task, workspace: Workspace, now: datetime) -> bool:
    limit = workspace.max_expiries or float("inf")
    return task.has_expired_lease(now) and task.expiries + 1 >= limit


def absence_of(task: Task, workspace: Workspace, now: datetime) -> tuple[str, datetime | None]:
    """Why a task is out of the inbox, holds aside, and until when if that is known."""
    if task.leaves_at and now >= task.leaves_at:
        return Absence.FINISHED, None
    if cause := task.absence or task.project_absence:
        return cause, None
    if task.parked or expires_into_parking(task, workspace, now):
        return "parked", None
    if task.group_id:
        return "grouped", None
    cooling_until = task.crash_wait_until if task.has_expired_lease(now) else None
    waits = {"cooling": cooling_until or task.cooling_until, "snoozed": task.snoozed_until}
    pending = [(until, cause) for cause, until in waits.items() if until and now < until]
    if pending:
        until, cause = max(pending)
        return cause, until
    return "", None


def _unfinished(workspace: Workspace) -> QuerySet[Task]:
    gone = Q(absence__in=GONE) | Q(project_absence=ProjectAbsence.CLOSED)
    return Task.objects.filter(workspace=workspace).exclude(gone)


def _scope(workspace: Workspace, wanted: Filter) -> tuple[Any, ...]:
    expiries_spared = workspace.max_expiries - 1 if workspace.max_expiries else None
    return (workspace.pk, expiries_spared, *vars(wanted).values())


def _ranked(
    now: datetime,
    include_held: bool,
    workspace_id: int,
    expiries_spared: int | None,
    project_id: int | None,
    source: str,
    label: str,
    agent_id: int | None,
) -> QuerySet[Task]:
    conditions = []
    if expiries_spared is not None:
        conditions.append(Q(expiries__lt=expiries_spared) | _has_no_expired_lease(now))
    if source:
        conditions.append(Q(source=source))
    # An agent's own tasks are few, so there the label is only checked, and does not lead the scan.
    by_label = label and not agent_id
    if by_label:
        conditions.append(Q(label_rows__workspace=workspace_id, label_rows__name=label))
    elif label:
        conditions.append(Q(Exists(TaskLabel.objects.filter(task=OuterRef("pk"), name=label))))
    if project_id:
        conditions.append(Q(project=project_id))
    elif not (label or agent_id):
        # Only where nothing narrower implies it, or it tempts the planner to the wrong index.
        conditions.append(Q(workspace=workspace_id))
    tasks = free_at(now, include_held=include_held).filter(*conditions, agent=agent_id)
    return tasks.order_by(*LABEL_RANK if by_label else RANK)


@prepared
def _lock_best(
    skip_locked: bool, agent_id: int, session_id: str, since: datetime, now: datetime, *scope: Any
) -> QuerySet[Task]:
    released = _released(agent_id, session_id, since).values("task_id")
    revoked = Lease.objects.revoked_from(agent_id, since).values("slot")
    tasks = _ranked(now, False, *scope).exclude(task_id__in=released).exclude(slot__in=revoked)
    return tasks.select_for_update(no_key=True, skip_locked=skip_locked, of=("self",))[:1]


def _released(agent_id: int, session_id: str, since: datetime) -> LeaseQuerySet:
    return Lease.objects.filter(
        recorded_state=Lease.State.RELEASED,
        agent=agent_id,
        session_id=session_id,
        ended_at__gt=since,
    )


def _has_no_expired_lease(now: datetime) -> Q:
    return Q(held_until=None) | Q(held_until__gt=now)


def _passed(column: str, now: datetime) -> Q:
    return Q(**{column: None}) | Q(**{f"{column}__lte": now})
