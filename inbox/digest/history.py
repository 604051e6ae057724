"""The size of the pool over time. Its past cannot be worked out afterwards, so beat samples it."""

from datetime import datetime, timedelta
from math import ceil
from typing import Any

from django.db import transaction
from django.db.models import Case, Count, Q, Value, When
from django.utils import timezone

from inbox import availability
from inbox.digest.outcomes import Period
from inbox.models import ON_REQUEST, WAITING, PoolSample, ProjectAbsence, Task
from workspaces.models import Workspace

PARTS = ("ready", "held", "deferred", "parked")
HOURLY_AFTER = timedelta(days=14)
MAX_POINTS = 300

Counts = dict[str, dict[str, int]]


def sample() -> None:
    for workspace in Workspace.objects.all():
        now = timezone.now()
        counts, old = count(workspace, now), now - HOURLY_AFTER
        with transaction.atomic():
            PoolSample.objects.create(workspace=workspace, at=now, counts=counts)
            aged = PoolSample.objects.filter(workspace=workspace, at__lt=old)
            aged.filter(at__minute__gte=5).delete()


def count(workspace: Workspace, now: datetime) -> Counts:
    """The unfinished tasks by project and part. A group counts as one."""
    unfinished = Task.objects.filter(
        Q(leaves_at=None) | Q(leaves_at__gt=now),
        workspace=workspace,
        absence__in=("", *WAITING),
        project_absence__in=("", ProjectAbsence.PAUSED),
        group=None,
    ).filter(~Q(source__in=ON_REQUEST) | ~Q(parked=""))
    part = Case(
        When(Q(held_until__gt=now) | Q(claimed_until__gt=now), Value("held")),
        When(~Q(parked=""), Value("parked")),
        When(availability.is_free(now), Value("ready")),
        default=Value("deferred"),
    )
    counts: Counts = {}
    for key, name, tasks in unfinished.values_list("project_key", part).annotate(Count("pk")):
        counts.setdefault(key, {})[name] = tasks
    return counts


def series(period: Period) -> list[dict[str, Any]]:
    """Evenly picked samples, oldest first; and the present, if the period reaches it."""
    samples = PoolSample.objects.filter(workspace=period.workspace).order_by("at", "pk")
    within = samples.filter(at__range=(period.since, period.until or period.now))
    ids = list(within.values_list("pk", flat=True))
    picked = samples.filter(pk__in=ids[:: -ceil(len(ids) / MAX_POINTS) or -1])
    points = dict(picked.values_list("at", "counts"))
    if period.since <= period.now <= (period.until or period.now):
        points[period.now] = count(period.workspace, period.now)
    return [{"at": at, **_summed(counts, period.project_key)} for at, counts in points.items()]


def _summed(counts: Counts, project_key: str) -> dict[str, int]:
    projects = [counts.get(project_key, {})] if project_key else list(counts.values())
    return {part: sum(project.get(part, 0) for project in projects) for part in PARTS}
