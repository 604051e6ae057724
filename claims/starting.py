"""Starting, resuming and taking over."""

from dataclasses import dataclass
from datetime import datetime
from hmac import compare_digest
from typing import Any

from claims import refusals, states, transitions
from claims.models import Claim
from claims.targets import Target
from holds.costs import budgets
from holds.holder import Holder
from holds.models import Cause, Outcome
from holds.replies import claimed_by_another, holder_of, leased_to_another
from inbox.sources.bugs import Bugs
from leases import endings as lease_endings
from leases import transitions as lease_transitions
from leases.granting import check_not_reserved, check_not_revoked
from leases.models import Lease
from operations.fields import stamp
from operations.refusal import Refusal
from tracker.permissions import may_build
from workspaces.actors import Actor
from workspaces.models import Workspace


@dataclass(frozen=True)
class StartRequest:
    holder: Holder
    branch: str = ""
    take_over: bool = False
    resume_token: str = ""
    reserve: bool | None = None
    """None leaves a claim that carries on as it is."""


@dataclass(frozen=True)
class Start:
    claim: Claim
    already_yours: bool = False
    resumed: bool = False


def start(actor: Actor, target: Target, request: StartRequest, now: datetime) -> Start:
    _check_open(actor, target)
    holder, latest, lease = request.holder, target.latest_claim(), target.open_lease()
    if lease and not lease.is_in_force(now):
        # Unless that is written down, a web process with a slower clock would still renew it.
        lease_endings.expire(actor, target.task_of(lease), lease, now)
        lease = None
    given: dict[str, Any] = {"branch": request.branch} if request.branch else {}
    given |= {} if request.reserve is None else {"reserves": request.reserve}
    if request.reserve:
        Workspace.objects.filter(pk=actor.workspace.pk, has_reserved=False).update(
            has_reserved=True
        )
    if latest and latest.is_in_force(now):
        if latest.is_held_by(holder) or _may_resume(latest, request):
            return _carry_on(actor, latest, lease, holder, given, now)
        if not request.take_over:
            raise claimed_by_another(actor, target.project, latest, now)
        _take_over(actor, target, latest, lease, now)
    elif lease and not lease.is_held_by(holder):
        raise leased_to_another(lease, now)
    if target.issue:
        check_not_revoked(holder, Bugs().task_id(target.ref), now)
    if not (lease and lease.is_held_by(holder)):  # Work that it already holds carries on.
        if target.issue:
            check_not_reserved(holder, target.project.pk, target.ref, now)
        budgets.spent_for(actor, now).check(target.project.pk)
    if latest:
        transitions.supersede(actor.workspace, latest, now)
    holder.lock_agent()
    progress = _progress(target, latest) | given
    return Start(transitions.start(actor, target.project, target.issue, holder, now, **progress))


def _check_open(actor: Actor, target: Target) -> None:
    if target.issue is None and not may_build(actor, target.project):
        raise Refusal(
            "forbidden", "Projects are claimed by Owners, Admins, Developers or the lead."
        )
    for closed in (target.issue, target.project):
        if closed and closed.is_closed:
            raise Refusal(
                "target_closed",
                f"{closed} is {closed.status}.",
                next="Pick other work, or ask for it to be reopened.",
            )


def _may_resume(claim: Claim, request: StartRequest) -> bool:
    is_its_token = compare_digest(request.resume_token.encode(), claim.resume_token.encode())
    return is_its_token and claim.agent_id == request.holder.agent.pk


def _carry_on(
    actor: Actor,
    claim: Claim,
    lease: Lease | None,
    holder: Holder,
    given: dict[str, Any],
    now: datetime,
) -> Start:
    if claim.release_requested_at:
        raise refusals.stop_requested(claim, now)
    if claim.is_held_by(holder):
        transitions.touch(claim, now, **given)
        return Start(claim, already_yours=True)
    transitions.resume(actor, claim, holder, now, **given)
    if lease:
        lease_transitions.move(lease, holder, now)
    return Start(claim, resumed=True)


def _take_over(
    actor: Actor, target: Target, claim: Claim, lease: Lease | None, now: datetime
) -> None:
    refusals.check_may_steer(actor, target.project, claim, now)
    takeover_at = states.quiet_from(claim)
    if now < takeover_at:
        raise Refusal(
            "takeover_too_early",
            f"{claim.agent} was active on {claim.target} in the last 15 minutes.",
            holder=holder_of(claim, now),
            takeover_at=stamp(takeover_at),
            available_at=stamp(takeover_at),
            next=f"Try again at {stamp(takeover_at)}, or call request_release.",
        )
    transitions.end(actor, claim, Outcome.TAKEN_OVER, now)
    if lease:
        lease_endings.withdraw(actor, target.task_of(lease), lease, Cause.TAKEN_OVER, now)


def _progress(target: Target, earlier: Claim | None) -> dict[str, Any]:
    """What a new claim starts from: the project's plan, and the work of a holder who left."""
    progress: dict[str, Any] = {}
    left_behind = (Outcome.TAKEN_OVER, Outcome.ABANDONED)
    if earlier and earlier.outcome in left_behind:
        progress = {"branch": earlier.branch, "phases": earlier.phases, "stage": earlier.stage}
    if target.issue is None and (phases := target.project.phases):
        progress |= {"phases": phases, "stage": target.project.current_phase or phases[0]}
    return progress
