"""Locking and saving inbox rows."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from inbox.models import GONE, Absence, Source, Task, TaskLabel
from leases import transitions
from leases.models import Lease
from leases.replies import holder_of
from operations.building import new_row
from operations.bulk import insert_rows
from operations.prepared import prepared, update
from tracker.holding import check_may_end_hold
from workspaces.actors import Actor

FRESH_START: dict[str, Any] = {
    "failed_releases": 0,
    "expiries": 0,
    "cooling_until": None,
    "crash_wait_until": None,
    "parked": "",
    "parked_at": None,
}
"""What a requeue forgets."""
NEW_WORK: dict[str, Any] = {**FRESH_START, "pinned": False, "snoozed_until": None}
"""What finishing forgets: if the work returns, it is new work."""


def locked(rows: QuerySet[Task], **options: Any) -> QuerySet[Task]:
    return rows.select_for_update(no_key=True, **options).order_by("pk")


def lock_task(workspace_id: int, task_id: str) -> Task | None:
    """The task's row, locked together with any other row that is the same work."""
    if task_id.startswith((Source.SPEC_GAP, Source.ASSIGNMENT)):
        seen = Task.objects.filter(workspace=workspace_id, task_id=task_id).first()
        found = list(locked(Task.objects.filter(**same_work(seen)))) if seen else []
    else:
        found = _lock_one(workspace_id, task_id)
    return next((row for row in found if row.task_id == task_id), None)


@prepared
def _lock_one(workspace_id: int, task_id: str) -> QuerySet[Task]:
    return locked(Task.objects.filter(workspace=workspace_id, task_id=task_id))


def same_work(task: Task) -> dict[str, Any]:
    """The filter for this row and any other that shares its leases."""
    return {"case": task.case_id, "slot": task.slot} if task.is_spec_work else {"pk": task.pk}


def leases_on(task: Task) -> Q:
    """The filter for this row's leases, and those of any row that is the same work."""
    own = {"workspace": task.workspace_id, "task_id": task.task_id}
    return Q(**same_work(task) if task.is_spec_work else own)


def change(task: Task, **columns: Any) -> None:
    update(Task, {"pk": task.pk}, **columns)
    vars(task).update(columns)


def mirror_lease(task: Task, held_until: datetime | None) -> None:
    update(Task, same_work(task), held_until=held_until)
    if held_until and task.held_until and task.crash_wait_until:
        change(task, crash_wait_until=task.crash_wait_until + (held_until - task.held_until))
    task.held_until = held_until


def open_leases(tasks: Iterable[Task]) -> dict[str, Lease]:
    """The leases on these rows whose end is not recorded, by slot."""
    held = [task for task in tasks if task.held_until]
    if not held:
        return {}
    leases = Lease.objects.filter(
        workspace=held[0].workspace_id, slot__in={task.slot for task in held}, ended_at=None
    )
    return {lease.slot: lease for lease in leases.select_related("agent__member__user")}


def end_lease(actor: Actor, lease: Lease, cause: str, now: datetime, reason: str = "") -> None:
    """End a lease whose work has gone from under it. The caller clears `held_until`."""
    if lease.is_live(now):
        transitions.withdraw(actor, lease, cause, now, reason)
    else:
        transitions.record_expiry(actor, lease, now)


def check_may_end_lease(actor: Actor, task: Task, lease: Lease, now: datetime) -> None:
    aged_out = task.leaves_at is not None and now >= task.leaves_at
    if lease.is_live(now) and not aged_out and not _a_person_did_the_work(actor, task):
        check_may_end_hold(actor, task.project, lease.agent, holder_of(lease))


def _a_person_did_the_work(actor: Actor, task: Task) -> bool:
    """A person's verdict or spec never waits for an agent."""
    if actor.agent or task.absence == Absence.DELETED:
        return False
    has_spec = task.is_spec_work and task.case is not None and bool(task.case.spec)
    return has_spec or task.source == Source.FAILURE_TRIAGE


def leave_pool(task: Task, absence: str) -> None:
    """Mark, without saving, a row whose source has left the pool."""
    task.absence, task.group_id = absence, None


def copy_ranks_to_labels(tasks: Sequence[Task], *, new: bool = False) -> None:
    if not new:
        TaskLabel.objects.filter(task__in=[task.pk for task in tasks if task.issue_id]).delete()
    insert_rows(
        [
            new_row(
                TaskLabel,
                task_id=task.pk,
                workspace_id=task.workspace_id,
                name=name,
                pinned=task.pinned,
                score=task.score,
                source_updated_at=task.source_updated_at,
                task_key=task.task_id,
            )
            for task in tasks
            if task.absence not in GONE
            for name in {label.casefold() for label in task.labels}
        ]
    )
