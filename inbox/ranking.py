"""A task's score and its reasons. Pure."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, Value, When

from inbox.models import GONE, Source, Task
from tracker.due import is_overdue, overdue_from
from tracker.models.cases import TRIAGE_WINDOW

DAY = timedelta(days=1)
PRIORITY_POINTS = {"critical": 56, "high": 40, "medium": 24, "": 18, "low": 10}
BY_PRIORITY = Case(*(When(priority=name, then=Value(n)) for name, n in PRIORITY_POINTS.items()))
MAX_AGE_POINTS = 14
REPRO_POINTS, TRACE_POINTS = 8, 6
BLOCKING_POINTS, OVERDUE_POINTS = 8, 8
SCORE_FIELDS = ("score", "rescore_at", "recheck_at")


class Part(NamedTuple):
    part: str
    points: int
    reason: str


def explain(task: Task, now: datetime) -> list[Part]:
    """A reason for each part that scored. The points sum to the score."""
    priority = f"{task.priority.capitalize()} priority" if task.priority else "No priority set"
    days = _days(task, now)
    where = "untriaged" if task.source == Source.FAILURE_TRIAGE else "in the pool"
    parts = [
        Part("priority", PRIORITY_POINTS[task.priority], priority),
        Part("age", min(days, MAX_AGE_POINTS), f"{days} day{'s' * (days != 1)} {where}"),
        _summed(
            "actionability",
            (task.has_repro, REPRO_POINTS, "has a repro pack"),
            (task.has_trace, TRACE_POINTS, "a trace came with the failure"),
        ),
        _summed(
            "urgency",
            (task.blocks_others, BLOCKING_POINTS, "other open work is blocked on it"),
            (is_overdue(task.due_at, now), OVERDUE_POINTS, "overdue"),
        ),
    ]
    return [part for part in parts if part.points]


def rescore(task: Task, now: datetime) -> None:
    """Set the score, and the next moments at which time alone changes it."""
    task.score = sum(part.points for part in explain(task, now))
    task.rescore_at = task.recheck_at = None
    if task.absence in GONE:
        return
    if (days := _days(task, now)) < MAX_AGE_POINTS:
        task.rescore_at = task.since + (days + 1) * DAY
    if task.source == Source.FAILURE_TRIAGE and not task.is_group:
        task.recheck_at = task.since + TRIAGE_WINDOW
    elif task.due_at and not is_overdue(task.due_at, now):
        task.recheck_at = overdue_from(task.due_at)


def order(task: Task) -> tuple[bool, int, datetime, str]:
    """`RANK` as a sort key."""
    return (not task.pinned, -task.score, task.source_updated_at, task.task_id)


def _days(task: Task, now: datetime) -> int:
    return max((now - task.since) // DAY, 0)


def _summed(name: str, *signals: tuple[bool, int, str]) -> Part:
    present = [(points, reason) for holds, points, reason in signals if holds]
    reasons = "; ".join(reason for _, reason in present).capitalize()
    return Part(name, sum(points for points, _ in present), reasons)
