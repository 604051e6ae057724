"""Granting a lease: on a named task, or on the best one that is free."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from claims import replies as claim_replies
from claims import transitions as claim_transitions
from claims.models import Claim
from inbox import leasing, pool, rows, setbacks
from inbox.models import GONE, Absence, ProjectAbsence, Task
from leases import replies as lease_replies
from leases import standing, transitions
from leases.models import Lease
from operations.fields import stamp
from operations.operation import Arguments
from operations.prepared import prepared, update
from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.holders import WITH_HOLDER, Holder


@dataclass(frozen=True)
class Grant:
    lease: Lease
    task: Task
    now: datetime
    already_yours: bool = False


def claim(actor: Actor, task: Task, holder: Holder, ttl_seconds: int) -> Grant:
    """Lease a task whose row is locked."""
    now = timezone.now()
    lease = rows.open_leases([task]).get(task.slot)
    if lease and lease.is_live(now):
        if lease.is_held_by(holder) and lease.task_id == task.task_id:
            return Grant(lease, task, now, already_yours=True)
        raise lease_replies.held_by(lease)
    _check_in_pool(actor, task, holder, now)
    if task.generation:
        lease_replies.check_not_revoked(holder, task.slot, now)
    return _grant(actor, task, holder, ttl_seconds, lease, now)


def resume(
    actor: Actor, task: Task | None, lease: Lease, holder: Holder, ttl_seconds: int
) -> Grant:
    """Carry on an expired lease, as if its heartbeats had arrived. The task's row is locked.

    So a pause, a snooze or a new blocker is no obstacle, and another holder in between is.
    """
    now = timezone.now()
    leasing.check_not_lost(task, lease, holder, now)
    if lease.state_at(now) not in (Lease.State.HELD, Lease.State.EXPIRED):
        raise standing.ended(lease)
    if task is None:
        raise not_in_pool(lease.task_id, Absence.DELETED)
    if lease.is_live(now):
        return Grant(lease, task, now, already_yours=True)
    _check_untouched(task, lease, holder, now)
    if lease.ended_at:
        setbacks.forgive_expiry(task)
    else:
        transitions.record_expiry(actor, lease, now)
        rows.mirror_lease(task, None)
    return _grant(actor, task, holder, ttl_seconds, None, now, resuming=lease)


def claim_next(actor: Actor, holder: Holder, arguments: Arguments) -> Grant | None:
    filters = filters_for(actor, holder, arguments)
    # Skipping locked rows spreads concurrent callers over the top tasks. A skipped row may turn
    # out to be free, so before answering "nothing" look again, waiting for each.
    for skip_locked in (True, False):
        for wanted in filters:
            if task := _lock_best(actor, holder, wanted, skip_locked):
                expired = rows.open_leases([task]).get(task.slot)
                now = timezone.now()
                return _grant(actor, task, holder, arguments["ttl_seconds"], expired, now)
    return None


def filters_for(actor: Actor, holder: Holder, arguments: Arguments) -> list[pool.Filter]:
    """Where claim-next looks, in order: the agent's own work, then the pool."""
    pooled = pool.Filter.of(actor, arguments)
    own = replace(pooled, agent_id=holder.agent.pk)
    return {"me": [own], "any_agent": [pooled]}.get(arguments.get("assigned", ""), [own, pooled])


def not_in_pool(task_id: str, cause: str, until: datetime | None = None, **more: str) -> Refusal:
    return Refusal(
        "not_in_pool",
        f"{task_id} is not in the inbox: {pool.REASONS[cause]}.",
        cause=str(cause),
        available_at=until and stamp(until),
        next="Call claim_next_task for other work.",
        **more,
    )


def _lock_best(actor: Actor, holder: Holder, wanted: pool.Filter, skip_locked: bool) -> Task | None:
    task = pool.lock_best(actor.workspace, wanted, holder, timezone.now(), skip_locked=skip_locked)
    if task and task.is_spec_work:
        # Its twin rows come out of order, so waiting could deadlock. On a clash the whole
        # transaction runs again.
        list(rows.locked(Task.objects.filter(**rows.same_work(task)), nowait=True))
    return task


def _check_in_pool(actor: Actor, task: Task, holder: Holder, now: datetime) -> None:
    cause, until = pool.absence_of(task, actor.workspace, now)
    if not cause and task.agent_id not in (None, holder.agent.pk):
        cause = "assigned"
    if cause == "grouped" and task.group:
        if lease := rows.open_leases([task.group] if task.group.is_leased(now) else []):
            raise lease_replies.held_by(lease[task.group.slot])
        raise not_in_pool(task.task_id, cause, group=task.group.task_id)
    if cause:
        raise not_in_pool(task.task_id, cause, until)


def _check_untouched(task: Task, expired: Lease, holder: Holder, now: datetime) -> None:
    """Nothing has happened since the expiry that would have ended a live lease."""
    if task.absence in GONE:
        raise not_in_pool(task.task_id, task.absence)
    if task.project_absence == ProjectAbsence.CLOSED:
        raise not_in_pool(task.task_id, task.project_absence)
    if task.agent_id not in (None, holder.agent.pk):
        raise not_in_pool(task.task_id, "assigned")
    if task.group:
        raise not_in_pool(task.task_id, "grouped", group=task.group.task_id)
    claims = Claim.objects.filter(issue=task.issue_id or 0, started_at__gte=expired.expires_at)
    others = claims.exclude(agent=holder.agent, session_id=holder.session_id)
    came_back_as_new_work = task.since > expired.granted_at
    if came_back_as_new_work or others.exists():
        raise standing.lost(task.task_id, leasing.present_holder(task, now))


def _grant(
    actor: Actor,
    task: Task,
    holder: Holder,
    ttl_seconds: int,
    expired: Lease | None,
    now: datetime,
    resuming: Lease | None = None,
) -> Grant:
    if task.claimed_until:
        _pass_claim(actor, task, holder, now)
    if expired:
        leasing.record_expiry(actor, task, expired, now)
    _check_cap(actor, holder, now)
    lease = transitions.grant(
        actor,
        holder,
        ttl_seconds,
        now,
        task_id=task.task_id,
        slot=task.slot,
        generation=max(task.generation, actor.workspace.serial_floor) + 1,
        project_key=task.project_key,
        issue_id=task.issue_id,
        case_id=task.case_id,
        title=task.title,
        **_carried_over(resuming) if resuming else {"last_failure_id": task.last_failure_id},
    )
    free = {**rows.same_work(task), "generation": task.generation, "held_until": None}
    if not update(Task, free, generation=lease.generation, held_until=lease.expires_at):
        raise Refusal("held", f"Another holder won {task.task_id}.", next="Call claim_next_task.")
    task.generation, task.held_until = lease.generation, lease.expires_at
    if (wait := setbacks.wait_if_it_expires(task, lease)) != task.crash_wait_until:
        rows.change(task, crash_wait_until=wait)
    return Grant(lease, task, now)


def _carried_over(expired: Lease) -> dict[str, Any]:
    kept = {name: getattr(expired, name) for name in ("last_failure_id", "branch", "links")}
    return {**kept, "resumed_from": expired.resumed_from or expired.generation}


def _pass_claim(actor: Actor, task: Task, holder: Holder, now: datetime) -> None:
    """An issue has one holder: another's claim refuses this lease, and an ended one gives way."""
    latest = Claim.objects.select_related(WITH_HOLDER).get(issue=task.issue_id, superseded=False)
    if not latest.is_in_force(now):
        claim_transitions.supersede(actor.workspace, latest, now)
        rows.change(task, claimed_until=None)
    elif not latest.is_held_by(holder):
        raise claim_replies.held_by(actor, task.project, latest, now)


def _check_cap(actor: Actor, holder: Holder, now: datetime) -> None:
    own_cap = holder.lock_agent().max_leases
    cap = actor.workspace.max_leases_per_agent if own_cap is None else own_cap
    if len(_live_leases(holder.agent.pk, now)) >= cap:
        raise Refusal(
            "too_many_leases",
            f"{holder.agent} may hold {cap} leases at once, over all its sessions.",
            limit=cap,
            next="Finish or release a task first. list_holds shows what you hold.",
        )


@prepared
def _live_leases(agent_id: int, now: datetime) -> "QuerySet[Lease, int]":
    return Lease.objects.live(now).filter(agent=agent_id).values_list("pk", flat=True)
