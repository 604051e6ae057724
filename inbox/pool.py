"""Which tasks are on offer, in order; and for one that is not, why."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from inbox.models import LISTED, RANK, Absence, ProjectAbsence, Task, TaskLabel
from leases.models import Lease, LeaseQuerySet
from operations.operation import Arguments
from operations.prepared import prepared
from tracker.lookups import find_project
from workspaces.actors import Actor
from workspaces.holders import Holder
from workspaces.models import Workspace

PASSED_OVER_FOR = timedelta(minutes=10)
LABEL_RANK = (
    "-label_rows__pinned",
    "-label_rows__score",
    "label_rows__source_updated_at",
    "label_rows__task_key",
)
REASONS: dict[str, str] = {
    Absence.FINISHED: "its work is finished or closed",
    Absence.REASSIGNED: "it is not assigned to Any agent",
    Absence.BLOCKED: "it is blocked by unfinished work",
    Absence.STOOD_IN: "an assignment to write its spec stands in for it",
    ProjectAbsence.CLOSED: "its project is closed",
    ProjectAbsence.PAUSED: "its project's inbox is paused",
    "assigned": "it is assigned to another agent",
    "grouped": "it is part of a group of failures with one cause",
    "parked": "it is parked until a person requeues it",
    "cooling": "it is cooling down after a failed attempt",
    "snoozed": "it is snoozed",
    "revoked": "your lease on it was revoked",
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
    return _passed_over(holder.agent.pk, holder.session_id, now - PASSED_OVER_FOR)


def expires_into_parking(task: Task, workspace: Workspace, now: datetime) -> bool:
    expired = task.held_until is not None and not task.is_leased(now)
    return expired and task.expiries + 1 >= (workspace.max_expiries or float("inf"))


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
    waits = {"cooling": task.cooling_until, "snoozed": task.snoozed_until}
    pending = [(until, cause) for cause, until in waits.items() if until and now < until]
    if pending:
        until, cause = max(pending)
        return cause, until
    return "", None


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
        conditions.append(
            Q(expiries__lt=expiries_spared) | Q(held_until=None) | Q(held_until__gt=now)
        )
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
    passed = _passed_over(agent_id, session_id, since).values("task_id")
    tasks = _ranked(now, False, *scope).exclude(task_id__in=passed)
    return tasks.select_for_update(no_key=True, skip_locked=skip_locked, of=("self",))[:1]


def _passed_over(agent_id: int, session_id: str, since: datetime) -> LeaseQuerySet:
    return Lease.objects.filter(
        Q(recorded_state=Lease.State.RELEASED) | Q(cause=Lease.Cause.REVOKED),
        agent=agent_id,
        session_id=session_id,
        ended_at__gt=since,
    )


def _passed(column: str, now: datetime) -> Q:
    return Q(**{column: None}) | Q(**{f"{column}__lte": now})
