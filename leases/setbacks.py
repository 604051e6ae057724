"""What failures, questions and expiries do to a task. Callers hold its row."""

from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from holds.models import Outcome
from inbox.models import Parked, Task
from leases.models import Lease
from tracker import comments
from workspaces import log
from workspaces.actors import Actor
from workspaces.models import Workspace

FIRST_COOL_DOWN = timedelta(minutes=10)
LONGEST_COOL_DOWN = timedelta(hours=4)
FAILURES_THAT_PARK = 3
EXPIRIES_THAT_COOL = 3
EXPIRIES_LOOKED_AT = 10
"""Enough in a row for the longest cool-down."""


def after_release(actor: Actor, task: Task, lease: Lease, now: datetime) -> None:
    """A spec's work may be listed under other ids than the one that was leased."""
    if lease.question and (work := task.issue or task.case):
        comments.add(actor, work, lease.question, now, session_id=lease.session_id, question=True)
    listed = task.same_work().filter(absence="") if task.is_spec_work else ()
    for each in listed or [task]:
        _set_back(actor, each, lease, now)


def after_expiry(workspace: Workspace, task: Task, lease: Lease) -> None:
    server = Actor.server(workspace)
    task.change(expiries=task.expiries + 1, cooling_until=task.crash_wait_until)
    if workspace.max_expiries and task.expiries >= workspace.max_expiries:
        park(server, task, Parked.EXPIRIES, lease.expires_at)
    elif until := task.crash_wait_until:
        log.record(
            server, "task.cooling", task.task_id, lease.expires_at, title=task.title, until=until
        )


def forgive_expiry(task: Task) -> None:
    """For a recorded expiry whose holder turns out to be alive."""
    unparked = {"parked": "", "parked_at": None} if task.parked == Parked.EXPIRIES else {}
    task.change(expiries=max(task.expiries - 1, 0), cooling_until=None, **unparked)


def after_grant(task: Task, lease: Lease) -> None:
    """The wait after an expiry is worked out now, so that it begins without a background job."""
    wait_until, in_a_row = None, task.expiries + 1
    if in_a_row >= EXPIRIES_THAT_COOL:
        in_a_row = min(in_a_row, _expiries_before(lease) + 1)
    if in_a_row >= EXPIRIES_THAT_COOL:
        wait_until = lease.expires_at + _cool_down(in_a_row - EXPIRIES_THAT_COOL)
    if wait_until != task.crash_wait_until:
        task.change(crash_wait_until=wait_until)


def _set_back(actor: Actor, task: Task, lease: Lease, now: datetime) -> None:
    if lease.failed:
        cooled_at = now + _cool_down(min(task.failed_releases, FAILURES_THAT_PARK))
        task.change(failed_releases=task.failed_releases + 1, cooling_until=cooled_at)
    if lease.question:
        park(actor, task, Parked.QUESTION, now, question=lease.question)
    elif lease.failed and task.failed_releases >= FAILURES_THAT_PARK:
        park(actor, task, Parked.FAILURES, now)


def _expiries_before(lease: Lease) -> int:
    """In a row. A lease and those that resumed it are one attempt."""
    earlier = Lease.objects.filter(
        workspace=lease.workspace_id,
        target=lease.target,
        generation__lt=lease.resumed_from or lease.generation,
    )
    newest = earlier.order_by("-generation").values_list("outcome", "resumed_from")
    expired = takewhile(lambda row: row[0] == Outcome.EXPIRED, newest[:EXPIRIES_LOOKED_AT])
    return sum(resumed_from is None for _, resumed_from in expired)


def _cool_down(doublings: int) -> timedelta:
    return min(FIRST_COOL_DOWN * 2**doublings, LONGEST_COOL_DOWN)


def park(actor: Actor, task: Task, cause: str, now: datetime, **details: Any) -> None:
    task.change(parked=cause, parked_at=now)
    log.record(actor, "task.parked", task.task_id, now, cause=cause, title=task.title, **details)
