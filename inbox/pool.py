"""Lists of tasks: those on offer, in order, and those that wait for a person."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from inbox import authors, availability
from inbox.availability import ANYONE, HELD, RESERVED, Taker
from inbox.models import GONE, ON_REQUEST, RANK, ProjectAbsence, Source, Task, TaskLabel
from workspaces.models import Workspace

LABEL_RANK = (
    "-label_rows__pinned",
    "-label_rows__score",
    "label_rows__source_updated_at",
    "label_rows__task_key",
)


@dataclass(frozen=True)
class Filter:
    project_id: int | None = None
    source: str = ""
    label: str = ""
    agent_id: int | None = None
    """Work assigned to this agent, in place of the pool."""


def free_at(now: datetime, *, include_held: bool = False, taker: Taker = ANYONE) -> QuerySet[Task]:
    """The tasks in any inbox."""
    causes = availability.CAUSES - {HELD, RESERVED} if include_held else availability.CAUSES
    return Task.objects.filter(availability.is_free(now, causes, taker))


def ranked(
    workspace: Workspace,
    wanted: Filter,
    now: datetime,
    *,
    include_held: bool = False,
    taker: Taker = ANYONE,
) -> QuerySet[Task]:
    """One inbox, best first."""
    tasks = free_at(now, include_held=include_held, taker=taker).filter(agent=wanted.agent_id)
    if wanted.source:
        tasks = tasks.filter(source=wanted.source)
    else:
        tasks = tasks.exclude(source__in=ON_REQUEST)
    if wanted.source == Source.REVIEW and taker.agent_id:
        tasks = tasks.filter(authors.by_others(workspace.pk, taker.agent_id))
    if wanted.project_id:
        tasks = tasks.filter(project=wanted.project_id)
    elif not (wanted.label or wanted.agent_id):
        # Only where nothing narrower implies it, or it tempts the planner to the wrong index.
        tasks = tasks.filter(workspace=workspace)
    if wanted.label and not wanted.agent_id:
        labelled = tasks.filter(label_rows__workspace=workspace, label_rows__name=wanted.label)
        return labelled.order_by(*LABEL_RANK)
    # An agent's own tasks are few, so there the label is only checked, and does not lead the scan.
    if wanted.label:
        labels = TaskLabel.objects.filter(task=OuterRef("pk"), name=wanted.label)
        tasks = tasks.filter(Exists(labels))
    return tasks.order_by(*RANK)


def parked(workspace: Workspace) -> QuerySet[Task]:
    return _unfinished(workspace).filter(parked_at__isnull=False)


def cooling_after_crashes(workspace: Workspace, now: datetime) -> QuerySet[Task]:
    """The tasks that wait because their leases keep expiring, whether or not that is recorded."""
    recorded = Q(held_until=None, cooling_until=F("crash_wait_until"))
    waiting = _unfinished(workspace).filter(crash_wait_until__gt=now, parked="")
    return waiting.filter(Q(held_until__lte=now) | recorded)


def _unfinished(workspace: Workspace) -> QuerySet[Task]:
    gone = Q(absence__in=GONE) | Q(project_absence=ProjectAbsence.CLOSED)
    return Task.objects.filter(workspace=workspace).exclude(gone)
