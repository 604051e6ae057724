"""What time alone changes: scores, and the record of expired leases.

Beat keeps this backlog near zero. A read does what is left first, for a bounded time.
"""

import threading
import time
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import QuerySet, Subquery
from django.utils import timezone

from inbox import leasing, ranking, rows
from inbox.models import Task
from leases.models import Lease
from operations.bulk import update_rows
from operations.prepared import prepared
from operations.transactions import in_transaction, try_gate
from tracker.news import announce
from workspaces.actors import Actor
from workspaces.models import Workspace

BATCH = 500
READER_SECONDS = 0.3
BEAT_SECONDS = 50

# The gate below is PostgreSQL's. This keeps SQLite's readers from queueing up to help.
_rescoring = threading.Lock()


def before_read(actor: Actor) -> None:
    if actor.workspace.max_expiries:
        record_expiries(actor.workspace)
    catch_up(actor.workspace, READER_SECONDS)


def on_beat() -> None:
    for workspace in Workspace.objects.all():
        record_expiries(workspace)
        catch_up(workspace, BEAT_SECONDS, patient=True)


def catch_up(workspace: Workspace, seconds: float, *, patient: bool = False) -> None:
    """Rescore due rows in short transactions, by one caller at a time."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and _is_behind(workspace):
        if _rescoring.acquire(blocking=False):
            try:
                if in_transaction(partial(_rescore_batch, workspace)):
                    continue
            finally:
                _rescoring.release()
        # A point of age can wait. What moves a score further is worth a reader's wait for others.
        if not (patient or _due(workspace.pk, "recheck_at", timezone.now()).exists()):
            return
        time.sleep(0.1 if patient else 0.01)


def record_expiries(workspace: Workspace) -> None:
    expired = Lease.objects.filter(
        workspace=workspace, ended_at=None, expires_at__lte=timezone.now()
    )
    for task_id in expired.values_list("task_id", flat=True):
        in_transaction(partial(_record_expiry, Actor.server(workspace), task_id))


def _record_expiry(actor: Actor, task_id: str) -> None:
    task, now = rows.lock_task(actor.workspace.pk, task_id), timezone.now()
    lease = rows.open_leases([task]).get(task.slot) if task else None
    if task and lease and not lease.is_live(now):
        leasing.record_expiry(actor, task, lease, now)
        leasing.regroup(actor, task, now)


def _is_behind(workspace: Workspace) -> bool:
    return any(any(due) for due in _first_due(workspace.pk, timezone.now()))


@prepared
def _first_due(workspace_id: int, now: datetime) -> "QuerySet[Workspace, tuple[Any, ...]]":
    # Ordered, so that each is a look at the end of its index whatever the planner expects to find.
    firsts = [
        Subquery(_due(workspace_id, column, now).values("pk")[:1])
        for column in ("recheck_at", "rescore_at")
    ]
    return Workspace.objects.filter(pk=workspace_id).values_list(*firsts)


def _due(workspace_id: int, column: str, now: datetime) -> QuerySet[Task]:
    return Task.objects.filter(workspace=workspace_id, **{f"{column}__lte": now}).order_by(column)


def _rescore_batch(workspace: Workspace) -> bool:
    if not try_gate("rescore", workspace.pk):
        return False
    now = timezone.now()

    def due(column: str) -> list[Task]:
        tasks = _due(workspace.pk, column, now)
        return list(tasks.select_for_update(no_key=True, skip_locked=True)[:BATCH])

    # These can move a score by 8 points or take a task out, so they go before a day's ageing.
    if tasks := due("recheck_at"):
        issues = {task.issue_id for task in tasks if task.issue_id}
        cases = {task.case_id for task in tasks if task.case_id}
        announce(Actor.server(workspace), now, issues=issues, cases=cases)
        return True
    tasks = due("rescore_at")
    for task in tasks:
        ranking.rescore(task, now)
    update_rows(tasks, ("score", "rescore_at"))
    rows.copy_ranks_to_labels([task for task in tasks if task.labels])
    return bool(tasks)
