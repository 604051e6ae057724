"""What time alone changes in a task's score, and the holds that it ends.

Beat keeps this backlog near zero. A read does what is left first, for a bounded time.
"""

import threading
import time
from datetime import datetime
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from inbox import labels, ranking
from inbox.models import Task
from operations import sql
from operations.bulk import update_rows
from operations.transactions import in_transaction, try_gate
from tracker.issues import update_many
from tracker.locks import enter_project, lock_issues
from tracker.models import Project
from tracker.on_hold_terms import NO_TERMS, lapsed
from tracker.reconciling import reconcile
from workspaces.actors import Actor
from workspaces.models import Workspace

BATCH = 500
READER_SECONDS = 0.3
BEAT_SECONDS = 50
# Ordered, so that each is a look at the end of its index whatever the planner expects to find.
FIRST_DUE = """
    SELECT id FROM {1} WHERE workspace_id = %(workspace)s AND {0} <= %(now)s
    ORDER BY {0} LIMIT 1
"""
DEADLINES = {
    "recheck_at": "inbox_task",
    "rescore_at": "inbox_task",
    "on_hold_until": "tracker_issue",
}
ANY_DUE = "SELECT " + ", ".join(f"({FIRST_DUE.format(*each)})" for each in DEADLINES.items())

# The gate below is PostgreSQL's. This keeps SQLite's readers from queueing up to help.
_rescoring = threading.Lock()


def before_read(actor: Actor) -> None:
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
    return any(sql.fetch(ANY_DUE, workspace=workspace.pk, now=timezone.now())[0])


def _due(workspace_id: int, column: str, now: datetime) -> QuerySet[Task]:
    return Task.objects.filter(workspace=workspace_id, **{f"{column}__lte": now}).order_by(column)


def _lift_holds(workspace: Workspace, project: Project) -> None:
    enter_project(project)
    due = lapsed(workspace.pk, timezone.now()).filter(project=project)
    rows, now = lock_issues(list(due.values_list("pk", flat=True)[:BATCH])), timezone.now()
    ended = (row for row in rows if row.on_hold_until and row.on_hold_until <= now)
    update_many(Actor.server(workspace), {row: {"on_hold": "", **NO_TERMS} for row in ended}, now)


def _rescore_batch(workspace: Workspace) -> bool:
    if not try_gate("rescore", workspace.pk):
        return False
    now = timezone.now()

    def due(column: str) -> list[Task]:
        tasks = _due(workspace.pk, column, now)
        return list(tasks.select_for_update(no_key=True, skip_locked=True)[:BATCH])

    if first := lapsed(workspace.pk, now).first():
        _lift_holds(workspace, first.project)
        return True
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
