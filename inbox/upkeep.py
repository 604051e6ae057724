"""What time alone changes in a task's score.

Beat keeps this backlog near zero. A read does what is left first, for a bounded time.
"""

import threading
import time
from datetime import datetime, timedelta
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from inbox import labels, ranking
from inbox.models import Task
from operations.bulk import update_rows
from operations.transactions import in_transaction, try_gate
from tracker.reconciling import reconcile
from workspaces.actors import Actor
from workspaces.models import Workspace

BATCH = 500
READER_SECONDS = 0.3
BEAT_SECONDS = 50
STAYS_CURRENT_FOR = timedelta(seconds=1)

# The gate below is PostgreSQL's. This keeps SQLite's readers from queueing up to help.
_rescoring = threading.Lock()
_last_seen_current: dict[int, datetime] = {}


def before_read(actor: Actor) -> None:
    """Scores move by the day, so a busy process need not look before every call."""
    seen, now = _last_seen_current.get(actor.workspace.pk), timezone.now()
    if not (seen and seen <= now < seen + STAYS_CURRENT_FOR):
        catch_up(actor.workspace, READER_SECONDS)


def on_beat() -> None:
    for workspace in Workspace.objects.all():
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


def _is_behind(workspace: Workspace) -> bool:
    now = timezone.now()
    # Ordered, so that each is a look at the end of its index whatever the planner expects to find.
    firsts = (
        _due(workspace.pk, name, now).values("pk")[:1] for name in ("recheck_at", "rescore_at")
    )
    if any(firsts):
        return True
    _last_seen_current[workspace.pk] = now
    return False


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
        reconcile(Actor.server(workspace), now, issues=issues, cases=cases)
        return True
    tasks = due("rescore_at")
    for task in tasks:
        ranking.rescore(task, now)
    update_rows(tasks, ("score", "rescore_at"))
    labels.copy_ranks([task for task in tasks if task.labels])
    return bool(tasks)
