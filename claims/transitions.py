"""Every write to a claim. Callers hold its target's locks.

As for leases, each change is an update filtered on the row's own columns.
"""

import secrets
from datetime import datetime, timedelta
from typing import Any

from claims import states
from claims.models import Claim
from holds import logs
from holds.holder import Holder
from holds.models import FINISHING
from operations.refusal import Refusal
from tracker.models import Issue, Project
from workspaces.actors import Actor
from workspaces.models import Workspace


def start(
    actor: Actor,
    project: Project,
    issue: Issue | None,
    holder: Holder,
    now: datetime,
    **progress: Any,
) -> Claim:
    claim = Claim.objects.create(
        kind=Claim.Kind.CLAIM,
        workspace=actor.workspace,
        project=None if issue else project,
        issue=issue,
        project_key=project.key,
        target=issue.ref if issue else project.key,
        title=issue.title if issue else project.name,
        agent=holder.agent,
        session_id=holder.session_id,
        client=holder.client,
        resume_token=secrets.token_urlsafe(24),
        started_at=now,
        last_activity_at=now,
        expires_at=now + _idle_time(actor.workspace.pk),
        **progress,
    )
    logs.record(actor, claim, "started", now)
    return claim


def touch(claim: Claim, now: datetime, **columns: Any) -> None:
    """Record the holder's activity."""
    deadline = now + _idle_time(claim.workspace_id)
    _change_open(claim, last_activity_at=now, expires_at=deadline, **columns)


def resume(actor: Actor, claim: Claim, holder: Holder, now: datetime, **columns: Any) -> None:
    earlier = claim.session_id
    touch(claim, now, session_id=holder.session_id, client=holder.client or claim.client, **columns)
    logs.record(actor, claim, "resumed", now, earlier_session_id=earlier)


def publish(claim: Claim, action: str, note: str, now: datetime) -> None:
    claim.updates.create(at=now, action=action, stage=claim.stage, note=note)


def report_failure(actor: Actor, claim: Claim, now: datetime) -> None:
    logs.record(actor, claim, "recovery_required", now, reason=claim.failure)


def request_release(actor: Actor, claim: Claim, reason: str, now: datetime) -> None:
    _change_open(claim, release_requested_at=now, release_requested_by=actor.name, reason=reason)
    logs.record(actor, claim, "release_requested", now, reason=reason)


def end(actor: Actor, claim: Claim, outcome: str, now: datetime, **columns: Any) -> None:
    _change_open(claim, ended_at=now, outcome=outcome, merging=False, **columns)
    logs.record(actor, claim, outcome, now, commit=claim.commit)


def record_lapse(workspace: Workspace, claim: Claim, now: datetime) -> bool:
    """Write down a lapse, once, dated when it became true. False if there is none to record."""
    state = states.state_of(claim, now)
    if claim.ended_at or state not in states.LAPSED:
        return False
    end(Actor.server(workspace), claim, claim.outcome_at(now), claim.ends_at, lapsed_as=state)
    return True


def supersede(workspace: Workspace, claim: Claim, now: datetime) -> None:
    """Make way for a newer hold. The claim has ended or lapsed."""
    record_lapse(workspace, claim, now)
    _change(claim, superseded=True)


def dismiss(workspace: Workspace, claim: Claim, now: datetime) -> None:
    """Stop drawing a lapsed claim."""
    record_lapse(workspace, claim, now)
    _change(claim, dismissed=True)


def record_late_merge(
    actor: Actor, claim: Claim, issue: Issue | None, commit: str, now: datetime
) -> None:
    """A new commit finishes an issue even if it was reopened since. A repeat changes nothing."""
    columns: dict[str, Any] = {}
    if commit != claim.commit:
        was_closed = issue.is_closed if issue else claim.target_was_closed
        columns = {"commit": commit, "target_was_closed": was_closed}
    if not (claim.merged_late_at or claim.updates.filter(action__in=FINISHING).exists()):
        columns["merged_late_at"] = now
    if columns:
        record_lapse(actor.workspace, claim, now)
        _change(claim, **columns)
        logs.record(actor, claim, "merged_late", now, commit=commit)


def note_target_closed(claim: Claim) -> None:
    _change(claim, target_was_closed=True)


def apply_idle_time(claim: Claim, now: datetime) -> None:
    """A shorter idle time abandons a claim from now at the earliest, never in the past."""
    deadline = claim.last_activity_at + _idle_time(claim.workspace_id)
    _change_open(claim, expires_at=max(deadline, now))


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
