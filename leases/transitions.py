"""Every write to a lease, and to its task's `generation` and `held_until`. Callers hold the task.

Each change is an update filtered on its precondition, which names only the row's own columns:
PostgreSQL checks those again after waiting for a lock, but would not recheck a subquery.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from holds import logs, messages
from holds.attempts import MAX_NOTE_BYTES
from holds.footprints import endings as footprints
from holds.holder import Holder
from holds.models import Asked, Outcome, RunnerColumns
from inbox.models import Task
from leases import refusals
from leases.models import Lease
from operations import sql
from operations.refusal import Refusal
from operations.text import head_and_tail
from workspaces.actors import Actor

MAX_LINKS = 200
KEPT_ON_RESUMING = (
    *("last_failure_id", "branch", "commit", "links"),
    *(field.name for field in RunnerColumns._meta.fields),
)

TAKE_TASK = """
    UPDATE inbox_task SET generation = %(generation)s, held_until = %(until)s
    WHERE id = %(task)s AND generation = %(earlier)s AND held_until IS NULL
"""
HOLD_TASK = "UPDATE inbox_task SET held_until = %(until)s WHERE id = %(task)s"
CHANGE_LEASE = """
    UPDATE holds_hold SET {assignments}
    WHERE id = %(id)s AND session_id = %(held_by)s AND ended_at IS NULL AND expires_at > %(now)s
"""


@dataclass(frozen=True)
class Handoff:
    """What any update may leave for the next holder."""

    note: str = ""
    branch: str = ""
    links: Sequence[str] = ()
    commit: str = ""


def grant(
    actor: Actor,
    task: Task,
    holder: Holder,
    ttl_seconds: int,
    now: datetime,
    resuming: Lease | None = None,
) -> Lease:
    lease = Lease(
        kind=Lease.Kind.LEASE,
        workspace_id=task.workspace_id,
        agent=holder.agent,
        session_id=holder.session_id,
        client=holder.client,
        target=task.task_id,
        work_key=task.work_key,
        title=task.title,
        project_key=task.project_key,
        issue_id=task.issue_id,
        case_id=task.case_id,
        generation=max(task.generation, actor.workspace.serial_floor) + 1,
        last_failure_id=task.last_failure_id,
        ttl_seconds=ttl_seconds,
        started_at=now,
        last_activity_at=now,
        expires_at=now + timedelta(seconds=ttl_seconds),
    )
    if resuming:
        lease.resumed_from = resuming.resumed_from or resuming.generation
        asked_with = ("note", "last_note", "question") if resuming.asked else ()
        for name in (*KEPT_ON_RESUMING, *asked_with):
            setattr(lease, name, getattr(resuming, name))
    taken = {"generation": lease.generation, "until": lease.expires_at}
    if not sql.execute(TAKE_TASK, task=task.pk, earlier=task.generation, **taken):
        raise Refusal("held", f"Another holder won {task.task_id}.", next=refusals.OTHER_WORK)
    task.generation, task.held_until = lease.generation, lease.expires_at
    share_with_twins(task)
    sql.insert(lease)
    if resuming:
        messages.carry_over(resuming, lease)
        footprints.carry_over(resuming, lease)
    logs.record(actor, lease, "granted", now, expires_at=lease.expires_at)
    return lease


def heartbeat(task: Task, lease: Lease, ttl_seconds: int, handoff: Handoff, now: datetime) -> None:
    earlier = lease.expires_at
    until = max(earlier, now + timedelta(seconds=ttl_seconds))
    _change(lease, now, expires_at=until, last_activity_at=now, **_added(lease, handoff))
    _hold(task, until)
    if task.crash_wait_until:
        task.change(crash_wait_until=task.crash_wait_until + (until - earlier))


def ask(lease: Lease, asked: Asked, handoff: Handoff, question: str, now: datetime) -> None:
    """Note an ending without making it."""
    _change(lease, now, asked=asked.value, question=question, **_added(lease, handoff))


def record(lease: Lease, **columns: Any) -> None:
    """Write what a runner says of its attempt, which may have ended."""
    Lease.objects.filter(pk=lease.pk).update(**columns)
    vars(lease).update(columns)


def end(
    actor: Actor,
    task: Task,
    lease: Lease,
    outcome: Outcome,
    now: datetime,
    handoff: Handoff | None = None,
    **details: Any,
) -> None:
    """`details` are columns that say more of the outcome, and go into the Logs too."""
    added = {**_added(lease, handoff), "last_activity_at": now} if handoff else {}
    _change(lease, now, outcome=outcome.value, ended_at=now, **details, **added)
    _hold(task, None)
    logs.record(actor, lease, outcome, now, **details)


def record_expiry(actor: Actor, task: Task, lease: Lease, now: datetime) -> None:
    """Write down what has been true since the deadline, dated then."""
    lease.outcome, lease.ended_at = Outcome.EXPIRED, lease.expires_at
    expired = Lease.objects.filter(pk=lease.pk, ended_at=None, expires_at__lte=now)
    if expired.update(outcome=lease.outcome, ended_at=lease.ended_at):
        logs.record(Actor.server(actor.workspace), lease, lease.outcome, lease.expires_at)
    _hold(task, None)


def move(lease: Lease, holder: Holder, now: datetime) -> None:
    """Follow a resumed claim to its agent's new session."""
    _change(lease, now, session_id=holder.session_id, client=holder.client or lease.client)


def leave_answer(lease: Lease, answer: str) -> None:
    """Add a person's word to an ended attempt, for the next holder."""
    Lease.objects.filter(pk=lease.pk).update(answer=_appended(lease.answer, answer))


def share_with_twins(task: Task) -> None:
    """Tasks that are the same work have one line of generations, and are held together."""
    if task.is_spec_work:
        task.same_work().update(generation=task.generation, held_until=task.held_until)


def _hold(task: Task, until: datetime | None) -> None:
    sql.execute(HOLD_TASK, task=task.pk, until=until)
    task.held_until = until
    share_with_twins(task)


def _change(lease: Lease, now: datetime, **columns: Any) -> None:
    """Change a lease that is in force."""
    change = CHANGE_LEASE.format(
        assignments=", ".join(f'"{name}" = %({name})s' for name in columns)
    )
    if not sql.execute(change, id=lease.pk, held_by=lease.session_id, now=now, **columns):
        raise refusals.lost(lease.target)
    vars(lease).update(columns)


def _added(lease: Lease, handoff: Handoff) -> dict[str, Any]:
    """Notes and links add up over a lease's updates; branch and commit are the last named."""
    columns: dict[str, Any] = {}
    if handoff.note:
        columns["note"] = _appended(lease.note, handoff.note)
        columns["last_note"] = handoff.note
    if handoff.branch:
        columns["branch"] = handoff.branch
    if handoff.commit:
        columns["commit"] = handoff.commit
    if handoff.links:
        columns["links"] = list(dict.fromkeys([*lease.links, *handoff.links]))[-MAX_LINKS:]
    return columns


def _appended(text: str, more: str) -> str:
    if not text or text == more or text.endswith(f"\n\n{more}"):
        return text or more
    return head_and_tail(f"{text}\n\n{more}", MAX_NOTE_BYTES)
