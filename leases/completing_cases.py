"""The lease side of the calls that finish a task about a test case."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from holds.holder import Holder
from holds.models import WITH_HOLDER, Cause
from holds.replies import leased_to_another
from inbox.models import Source, Task
from leases import endings, late_calls, refusals
from leases.lookups import as_resumed, open_leases, present_holder
from leases.models import Lease
from leases.transitions import Handoff
from operations.refusal import Refusal
from tracker.models import Case
from workspaces.actors import Actor


@dataclass(frozen=True)
class Quote:
    """The lease that a call names. Without one, the call is a plain write."""

    session_id: str
    generation: int

    def leases_of(self, actor: Actor) -> QuerySet[Lease]:
        return Lease.objects.filter(workspace=actor.workspace, agent=actor.agent, **vars(self))


@dataclass(frozen=True)
class Finish:
    task: Task
    lease: Lease
    already_done: bool


@contextmanager
def looking_up(actor: Actor, ref: str, quote: Quote | None) -> Iterator[None]:
    """Around the search for a call's case: a holder whose case was deleted is told to stop."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code != "not_found" or quote is None:
            raise
        # Once the case is gone, nothing says which one an assignment to run it was for.
        about_it = Q(work_key__endswith=f":{ref}") | Q(work_key__startswith=Source.ASSIGNMENT)
        deleted = Q(project_key=ref.partition("-")[0], cause=Cause.DELETED)
        lease = quote.leases_of(actor).filter(about_it, deleted).last()
        # What was not found may also be the bug that a triage names.
        if lease and not Case.objects.filter(workspace=actor.workspace, ref=ref).exists():
            raise refusals.ended(lease, timezone.now()) from None
        raise


def complete_quoted_lease(
    actor: Actor, ref: str, tasks: QuerySet[Task], quote: Quote, handoff: Handoff, now: datetime
) -> Finish:
    """Complete the caller's lease on one of these locked tasks, or refuse as `complete` would."""
    by_id = {task.task_id: task for task in tasks}
    quoted = quote.leases_of(actor).filter(target__in=by_id).select_related(WITH_HOLDER)
    lease = max(quoted, key=lambda lease: (lease.is_in_force(now), lease.pk), default=None)
    if lease is None:
        holders = (present_holder(task, now) for task in by_id.values())
        raise refusals.lost(f"a task for {ref}", next(filter(None, holders), None))
    task, holder = by_id[lease.target], Holder(lease.agent, quote.session_id)
    lease = as_resumed(task, lease)
    already_done = late_calls.is_already_done(task, lease, holder, late_calls.Action.COMPLETE, now)
    if not already_done:
        endings.complete(actor, task, lease, handoff, now)
    return Finish(task, lease, already_done)


def check_not_held(actor: Actor, tasks: QuerySet[Task], now: datetime) -> None:
    """An agent's plain write may not do work that is leased. People are never blocked."""
    if actor.agent:
        for lease in open_leases(tasks.filter(held_until__gt=now)).values():
            raise leased_to_another(lease, now)
