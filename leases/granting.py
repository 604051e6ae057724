"""Who may take a task: by name, as the best that is free, or by resuming an expired lease."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from claims import transitions as claim_transitions
from claims.models import Claim
from holds.costs import budgets
from holds.holder import Holder
from holds.models import WITH_HOLDER, Outcome
from holds.replies import claimed_by_another, holder_of, leased_to_another
from inbox import availability
from inbox.authors import is_own_review
from inbox.availability import RESERVED, Taker
from inbox.models import Absence, Source, Task
from inbox.pool import Filter
from leases import endings, late_calls, picking, refusals, setbacks, transitions
from leases.lookups import open_lease, present_holder
from leases.models import Lease
from leases.refusals import not_in_pool
from operations import sql
from operations.fields import stamp
from operations.refusal import Refusal
from workspaces.actors import Actor

COUNT_LEASES = """
    SELECT count(*) FROM holds_hold
    WHERE agent_id = %(agent)s AND ended_at IS NULL AND kind = 'lease' AND expires_at > %(now)s
"""


@dataclass(frozen=True)
class Grant:
    lease: Lease
    task: Task
    now: datetime
    already_yours: bool = False
    was_free: bool = False
    """Nothing but this lease keeps the task out of the inbox."""


def lease_next(
    actor: Actor, holder: Holder, places: Sequence[Filter], ttl_seconds: int
) -> Grant | None:
    spent = _spent(actor, places[0].source, timezone.now())
    spent.check(places[0].project_id)
    # Skipping locked rows spreads concurrent callers over the top tasks. A skipped row may turn
    # out to be free, so before answering "nothing" look again, waiting for each.
    for skip_locked in (True, False):
        for wanted in places:
            free_at = timezone.now()
            if task := picking.lock_best(
                actor.workspace,
                wanted,
                holder,
                free_at,
                skip_locked=skip_locked,
                not_in_projects=spent.projects,
            ):
                now = max(free_at, timezone.now())  # The clock may have been set back.
                return _grant(actor, task, holder, ttl_seconds, now)
    if spent.projects:
        spent.check(picking.project_with_work(actor.workspace, places, holder, timezone.now()))
    return None


def lease_task(actor: Actor, task: Task, holder: Holder, ttl_seconds: int) -> Grant:
    """The task is locked."""
    now = timezone.now()
    if task.is_leased(now) and (lease := open_lease(task)):
        if lease.is_held_by(holder) and lease.target == task.task_id:
            return Grant(lease, task, now, already_yours=True)
        raise leased_to_another(lease, now)
    cause, until = availability.why_withheld([task], now, Taker.of(holder))[task.pk]
    if cause == RESERVED:
        check_not_reserved(holder, task.project_id, task.task_id, now)
    if cause == "grouped":
        raise _grouped(task, now)
    if cause or task.agent_id not in (None, holder.agent.pk):
        raise not_in_pool(task.task_id, cause or "assigned", until)
    if is_own_review(task, holder.agent.pk):
        raise not_in_pool(task.task_id, "own_work")
    if task.generation or task.assignment_id:
        check_not_revoked(holder, task.task_id, now)
    if not task.is_claimed(now):  # Otherwise it is the caller's own work, or is refused as held.
        _spent(actor, task.source, now).check(task.project_id)
    return _grant(actor, task, holder, ttl_seconds, now)


def resume(
    actor: Actor, task: Task | None, lease: Lease, holder: Holder, ttl_seconds: int
) -> Grant:
    """Carry on an expired lease, as if its heartbeats had arrived. The task is locked.

    So a pause, a snooze or a new blocker is no obstacle, and another holder in between is.
    """
    now = timezone.now()
    late_calls.check_not_lost(task, lease, holder, now)
    if lease.outcome_at(now) not in ("", Outcome.EXPIRED):
        raise refusals.ended(lease, now)
    if task is None:
        raise not_in_pool(lease.target, Absence.DELETED)
    if lease.is_in_force(now):
        return Grant(lease, task, now, already_yours=True)
    _check_untouched(task, lease, holder, now)
    if lease.ended_at:
        setbacks.forgive_expiry(task)
    else:
        transitions.record_expiry(actor, task, lease, now)
    return _grant(actor, task, holder, ttl_seconds, now, resuming=lease)


def check_not_revoked(holder: Holder, task_id: str, now: datetime) -> None:
    """For any new hold on work, a claim included."""
    if until := picking.revoked_from(holder, now).get(task_id):
        raise Refusal(
            "not_in_pool",
            f"{task_id} is not open to {holder.agent}: its lease on that work was revoked.",
            cause="revoked",
            available_at=stamp(until),
            next=refusals.OTHER_WORK,
        )


def check_not_reserved(holder: Holder, project_id: int, task_id: str, now: datetime) -> None:
    """For any new hold on work, a claim included."""
    for claim in Claim.objects.reserving(now).filter(project=project_id):
        if not claim.is_held_by(holder):
            raise not_in_pool(task_id, RESERVED, claim.ends_at, holder=holder_of(claim, now))


def _spent(actor: Actor, source: str, now: datetime) -> budgets.Spent:
    """Landing costs nothing, so no budget stops it."""
    return budgets.Spent() if source == Source.MERGE else budgets.spent_for(actor, now)


def _grant(
    actor: Actor,
    task: Task,
    holder: Holder,
    ttl_seconds: int,
    now: datetime,
    resuming: Lease | None = None,
) -> Grant:
    if task.claimed_until:
        _pass_claim(actor, task, holder, now)
    if expired := open_lease(task):
        endings.expire(actor, task, expired, now)
    _check_cap(actor, holder, now)
    lease = transitions.grant(actor, task, holder, ttl_seconds, now, resuming)
    setbacks.after_grant(task, lease)
    return Grant(lease, task, now, was_free=resuming is None)


def _pass_claim(actor: Actor, task: Task, holder: Holder, now: datetime) -> None:
    """An issue has one holder: another's claim refuses this lease, and an ended one gives way."""
    latest = Claim.objects.select_related(WITH_HOLDER).get(issue=task.issue_id, superseded=False)
    if not latest.is_in_force(now):
        claim_transitions.supersede(actor.workspace, latest, now)
        task.change(claimed_until=None)
    elif not latest.is_held_by(holder):
        raise claimed_by_another(actor, task.project, latest, now)


def _check_cap(actor: Actor, holder: Holder, now: datetime) -> None:
    holder.lock_agent()
    cap = actor.workspace.lease_cap_of(holder.agent)
    ((held,),) = sql.fetch(COUNT_LEASES, agent=holder.agent.pk, now=now)
    if held >= cap:
        raise Refusal(
            "too_many_leases",
            f"{holder.agent} may hold {cap} leases at once, over all its sessions.",
            limit=cap,
            next="Finish or release a task first. list_holds shows what you hold.",
        )


def _check_untouched(task: Task, expired: Lease, holder: Holder, now: datetime) -> None:
    """Nothing has happened since the expiry that would have ended a lease in force."""
    if cause := endings.why_gone(task, expired):
        raise not_in_pool(task.task_id, cause)
    if task.group_id:
        raise _grouped(task, now)
    claims = Claim.objects.filter(issue=task.issue_id or 0, pk__gt=expired.pk)
    others = claims.exclude(agent=holder.agent, session_id=holder.session_id)
    came_back_as_new_work = task.since > expired.started_at
    if came_back_as_new_work or others.exists():
        raise refusals.lost(task.task_id, present_holder(task, now))


def _grouped(task: Task, now: datetime) -> Refusal:
    assert task.group is not None
    if task.group.is_leased(now) and (lease := open_lease(task.group)):
        return leased_to_another(lease, now)
    return not_in_pool(task.task_id, "grouped", group=task.group.task_id)
