"""The lease side of the calls that finish a task about a test case."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from inbox import leasing, rows
from inbox.models import Source, Task
from leases import standing
from leases.models import Lease
from leases.replies import held_by
from operations.operation import Arguments
from operations.refusal import Refusal
from tracker.models import Case
from workspaces.actors import Actor
from workspaces.holders import WITH_HOLDER, Holder


@dataclass(frozen=True)
class Finish:
    task: Task
    lease: Lease
    already_done: bool


@contextmanager
def looking_up(actor: Actor, arguments: Arguments) -> Iterator[None]:
    """Around the search for a call's case: a holder whose case was deleted is told to stop."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code != "not_found" or "generation" not in arguments:
            raise
        ref = arguments["ref"]
        # Once the case is gone, nothing says which one an assignment to run it was for.
        lease = Lease.objects.filter(
            Q(slot__endswith=f":{ref}") | Q(slot__startswith=Source.ASSIGNMENT),
            project_key=ref.partition("-")[0],
            cause=Lease.Cause.DELETED,
            generation=arguments["generation"],
            agent=actor.agent,
            session_id=arguments["session_id"],
        ).last()
        # What was not found may also be the bug that a triage names.
        if lease and not Case.objects.filter(workspace=actor.workspace, ref=ref).exists():
            raise standing.withdrawn(lease) from None
        raise


def complete_quoted_lease(
    actor: Actor, ref: str, tasks: QuerySet[Task], arguments: Arguments, now: datetime
) -> Finish | None:
    """Complete the caller's lease on one of these locked rows, or refuse as `complete` would.

    None if the call quotes no generation, and so is a plain write.
    """
    if "generation" not in arguments:
        return None
    by_id = {task.task_id: task for task in tasks}
    holder = Holder.of(actor, arguments) if actor.agent else None
    quoted = Lease.objects.filter(
        workspace=actor.workspace,
        task_id__in=by_id,
        generation=arguments["generation"],
        agent=actor.agent,
        session_id=arguments["session_id"],
    ).select_related(WITH_HOLDER)
    lease = max(quoted, key=lambda lease: (lease.is_live(now), lease.pk), default=None)
    if lease is None or holder is None:
        holders = (leasing.present_holder(task, now) for task in by_id.values())
        raise standing.lost(f"a task for {ref}", next(filter(None, holders), None))
    task = by_id[lease.task_id]
    lease = leasing.as_resumed(task, lease)
    already_done = leasing.is_already_done(task, lease, holder, standing.COMPLETE, now)
    if not already_done:
        leasing.complete(actor, task, lease, arguments, now)
    return Finish(task, lease, already_done)


def check_not_held(actor: Actor, tasks: QuerySet[Task], now: datetime) -> None:
    """An agent's plain write may not do work that is leased. People are never blocked."""
    if actor.agent:
        for lease in rows.open_leases(tasks.filter(held_until__gt=now)).values():
            raise held_by(lease)
