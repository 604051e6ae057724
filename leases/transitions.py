"""Every write to a lease. Callers hold the task's inbox row.

Each change is an update filtered on its precondition, which names only the row's own columns:
PostgreSQL checks those again after waiting for a lock, but would not recheck a subquery.
"""

from datetime import datetime, timedelta
from typing import Any

from leases.models import Lease
from leases.standing import lost
from operations import prepared
from operations.building import new_row
from operations.operation import Arguments
from operations.text import head_and_tail
from workspaces import log
from workspaces.actors import Actor
from workspaces.holders import Holder

DEFAULT_TTL_SECONDS = 900
MIN_TTL_SECONDS = 5
MAX_TTL_SECONDS = 8 * 60 * 60
MAX_NOTE_BYTES = 64 * 1024
MAX_LINKS = 200


def grant(actor: Actor, holder: Holder, ttl_seconds: int, now: datetime, **task: Any) -> Lease:
    lease = new_row(
        Lease,
        workspace=actor.workspace,
        agent=holder.agent,
        session_id=holder.session_id,
        client=holder.client,
        ttl_seconds=ttl_seconds,
        granted_at=now,
        expires_at=now + timedelta(seconds=ttl_seconds),
        **task,
    )
    prepared.insert(lease)
    _log(actor, "lease.granted", lease, now, expires_at=lease.expires_at)
    return lease


def heartbeat(lease: Lease, update: Arguments, now: datetime) -> None:
    wanted = now + timedelta(seconds=update.get("ttl_seconds", lease.ttl_seconds))
    _change_live(lease, now, expires_at=max(lease.expires_at, wanted), **_handoff(lease, update))


def release(actor: Actor, lease: Lease, update: Arguments, now: datetime) -> None:
    outcome = {"failed": update.get("failed", False), "question": update.get("question", "")}
    _end(actor, lease, Lease.State.RELEASED, now, outcome, _handoff(lease, update))


def complete(actor: Actor, lease: Lease, update: Arguments, now: datetime) -> None:
    _end(actor, lease, Lease.State.COMPLETED, now, {}, _handoff(lease, update))


def withdraw(actor: Actor, lease: Lease, cause: str, now: datetime, reason: str = "") -> None:
    _end(actor, lease, Lease.State.WITHDRAWN, now, {"cause": cause, "reason": reason}, {})


def record_expiry(actor: Actor, lease: Lease, now: datetime) -> None:
    """Write down what has been true since the deadline, dated then."""
    lease.recorded_state, lease.ended_at = Lease.State.EXPIRED, lease.expires_at
    expired = Lease.objects.filter(pk=lease.pk, ended_at=None, expires_at__lte=now)
    if expired.update(recorded_state=lease.recorded_state, ended_at=lease.ended_at):
        _log(Actor.server(actor.workspace), "lease.expired", lease, lease.expires_at)


def move(lease: Lease, holder: Holder, now: datetime) -> None:
    """Follow a resumed claim to its agent's new session."""
    _change_live(lease, now, session_id=holder.session_id, client=holder.client or lease.client)


def leave_answer(lease: Lease, answer: str) -> None:
    """Add a person's word to an ended attempt, for the next holder."""
    Lease.objects.filter(pk=lease.pk).update(answer=_appended(lease.answer, answer))


def _end(
    actor: Actor,
    lease: Lease,
    state: str,
    now: datetime,
    outcome: dict[str, Any],
    handoff: dict[str, Any],
) -> None:
    _change_live(lease, now, recorded_state=state, ended_at=now, **outcome, **handoff)
    _log(actor, f"lease.{state}", lease, now, **outcome)


def _change_live(lease: Lease, now: datetime, **columns: Any) -> None:
    live = {"pk": lease.pk, "session_id": lease.session_id, "ended_at": None, "expires_at__gt": now}
    if not prepared.update(Lease, live, **columns):
        raise lost(lease.task_id)
    for name, value in columns.items():
        setattr(lease, name, value)


def _handoff(lease: Lease, update: Arguments) -> dict[str, Any]:
    """Notes and links add up over a lease's updates; the branch is the last one named."""
    columns: dict[str, Any] = {}
    if note := update.get("note"):
        columns["note"] = _appended(lease.note, note)
    if branch := update.get("branch"):
        columns["branch"] = branch
    if links := update.get("links"):
        columns["links"] = list(dict.fromkeys([*lease.links, *links]))[-MAX_LINKS:]
    return columns


def _appended(text: str, more: str) -> str:
    if not text or text == more or text.endswith(f"\n\n{more}"):
        return text or more
    return head_and_tail(f"{text}\n\n{more}", MAX_NOTE_BYTES)


def _log(actor: Actor, action: str, lease: Lease, at: datetime, **details: Any) -> None:
    holder = {"agent": lease.agent.name, "session_id": lease.session_id, "client": lease.client}
    log.record(actor, action, lease.task_id, at, generation=lease.generation, **holder, **details)
