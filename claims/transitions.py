"""Every write to a claim. Callers hold its target's locks.

As for leases, each change is an update filtered on the row's own columns.
"""

import secrets
from datetime import datetime, timedelta
from typing import Any

from claims import states
from claims.models import Claim
from claims.targets import Target
from operations.refusal import Refusal
from workspaces import log
from workspaces.actors import Actor
from workspaces.holders import Holder
from workspaces.models import Workspace


def start(actor: Actor, target: Target, holder: Holder, now: datetime, **progress: Any) -> Claim:
    claim = Claim.objects.create(
        workspace=actor.workspace,
        project=None if target.issue else target.project,
        issue=target.issue,
        project_key=target.project.key,
        target=target.ref,
        agent=holder.agent,
        session_id=holder.session_id,
        client=holder.client,
        resume_token=secrets.token_urlsafe(24),
        started_at=now,
        last_activity_at=now,
        abandon_at=now + _idle_time(actor.workspace.pk),
        **progress,
    )
    _log(actor, "claim.started", claim, now)
    return claim


def touch(claim: Claim, now: datetime, **columns: Any) -> None:
    """Record the holder's activity."""
    deadline = now + _idle_time(claim.workspace_id)
    _change_open(claim, last_activity_at=now, abandon_at=deadline, **columns)


def resume(actor: Actor, claim: Claim, holder: Holder, now: datetime, **columns: Any) -> None:
    earlier = claim.session_id
    touch(claim, now, session_id=holder.session_id, client=holder.client or claim.client, **columns)
    _log(actor, "claim.resumed", claim, now, earlier_session_id=earlier)


def publish(claim: Claim, action: str, note: str, now: datetime) -> None:
    claim.updates.create(at=now, action=action, stage=claim.stage, note=note)


def report_failure(actor: Actor, claim: Claim, now: datetime) -> None:
    _log(actor, "claim.recovery_required", claim, now, reason=claim.failure)


def request_release(actor: Actor, claim: Claim, reason: str, now: datetime) -> None:
    _change_open(
        claim, release_requested_at=now, release_requested_by=actor.name, release_reason=reason
    )
    _log(actor, "claim.release_requested", claim, now, reason=reason)


def end(actor: Actor, claim: Claim, reason: str, now: datetime, **columns: Any) -> None:
    _change_open(claim, ended_at=now, end_reason=reason, merging=False, **columns)
    _log(actor, f"claim.{reason}", claim, now, commit=claim.commit)


def record_lapse(workspace: Workspace, claim: Claim, now: datetime) -> bool:
    """Write down a lapse, once, dated when it became true. False if there is none to record."""
    state = claim.state_at(now)
    if claim.ended_at or state not in states.LAPSED:
        return False
    reason = states.END_REASON_OF_LAPSE[state]
    end(Actor.server(workspace), claim, reason, states.blocks_until(claim), lapsed_as=state)
    return True


def supersede(workspace: Workspace, claim: Claim, now: datetime) -> None:
    """Make way for a newer hold. The claim has ended or lapsed."""
    record_lapse(workspace, claim, now)
    _change(claim, superseded=True)


def dismiss(workspace: Workspace, claim: Claim, now: datetime) -> None:
    """Stop drawing a lapsed claim."""
    record_lapse(workspace, claim, now)
    _change(claim, dismissed=True)


def record_late_merge(actor: Actor, claim: Claim, commit: str, now: datetime) -> None:
    _change(claim, commit=commit)
    _log(actor, "claim.merged_late", claim, now, commit=commit)


def apply_idle_time(claim: Claim, now: datetime) -> None:
    """A shorter idle time abandons a claim from now at the earliest, never in the past."""
    deadline = claim.last_activity_at + _idle_time(claim.workspace_id)
    _change_open(claim, abandon_at=max(deadline, now))


def _idle_time(workspace_id: int) -> timedelta:
    # Read under the target's lock: the caller's copy of the workspace may predate a change.
    hours = Workspace.objects.values_list("abandon_after_hours", flat=True).get(pk=workspace_id)
    return timedelta(hours=hours)


def _change_open(claim: Claim, **columns: Any) -> None:
    as_read = {"session_id": claim.session_id, "last_activity_at": claim.last_activity_at}
    _change(claim, {"ended_at": None, **as_read}, **columns)


def _change(claim: Claim, precondition: dict[str, Any] | None = None, **columns: Any) -> None:
    if not Claim.objects.filter(pk=claim.pk, **precondition or {}).update(**columns):
        raise Refusal("conflict", f"The claim on {claim.target} has changed.", next="Try again.")
    for name, value in columns.items():
        setattr(claim, name, value)


def _log(actor: Actor, action: str, claim: Claim, at: datetime, **details: Any) -> None:
    holder = {"agent": claim.agent.name, "session_id": claim.session_id, "client": claim.client}
    log.record(actor, action, claim.target, at, claim_id=claim.pk, **holder, **details)
