"""A lease that a runner sees through: it ends only once the runner has saved and checked the work.

The agent shares the runner's key and session, so a token that only the runner has tells them apart.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from hmac import compare_digest

from django.db.models import Q

from holds.holder import Holder
from holds.models import Asked, Outcome
from inbox.models import Source, Task
from leases import refusals, transitions
from leases.lookups import find_lease
from leases.models import Lease
from leases.transitions import Handoff
from operations.refusal import Refusal
from tracker.models import Issue
from workspaces.actors import Actor

NOTED = (
    "Noted, with your note. The lease stays held until you exit. The runner then saves your work"
)
ASKED_TO_RELEASE = f"{NOTED}, and releases the task. Stop working on it."
ASKED_TO_COMPLETE = f"{NOTED}, and completes the task."
ASKED_FOR_THE_CHECK = f"{NOTED}, and completes the task only if its check passes."


@dataclass(frozen=True)
class Record:
    """What a runner found. What is None stays as it is."""

    branch: str | None = None
    commit: str | None = None
    diffstat: str | None = None
    check_passed: bool | None = None
    check_output: str | None = None


def begin(actor: Actor, lease: Lease, token: str, check_command: str, branch: str) -> None:
    if lease.runner_token:
        require_runner(actor, lease, token)
        return
    transitions.record(
        lease,
        runner_token=token,
        awaits_runner=True,
        check_command=check_command if lease.target.startswith(f"{Source.BUG}:") else "",
        branch=branch or lease.branch,
    )


def require_runner(actor: Actor, lease: Lease, token: str) -> None:
    is_its_token = compare_digest(lease.runner_token.encode(), token.encode())
    if not is_its_token or actor.agent != lease.agent:
        raise Refusal("lease_lost", f"This is not the runner of that attempt at {lease.target}.")


def record(lease: Lease, found: Record, *, finished: bool) -> None:
    """A finished record's commit never changes, so a reviewer sees the one that was checked."""
    if lease.commit and not lease.awaits_runner:
        return
    columns = {name: value for name, value in vars(found).items() if value is not None}
    if columns.get("commit", lease.commit) != lease.commit:
        columns = {"check_passed": None, "check_output": ""} | columns
    transitions.record(lease, awaits_runner=lease.awaits_runner and not finished, **columns)


def unless_recorded(lease: Lease, handoff: Handoff) -> Handoff:
    """The agent cannot replace the commit that its runner saved and checked."""
    return (
        replace(handoff, branch="", commit="") if lease.runner_token and lease.commit else handoff
    )


def put_off(lease: Lease, asked: Asked, handoff: Handoff, now: datetime, question: str = "") -> str:
    """Keep the ending that the agent asks for, for its runner. Returns what to tell the agent."""
    transitions.ask(lease, asked, handoff, question, now)
    if asked != Asked.COMPLETE:
        return ASKED_TO_RELEASE
    return ASKED_FOR_THE_CHECK if lease.check_command else ASKED_TO_COMPLETE


def expired_lease_of(holder: Holder, task: Task, now: datetime) -> Lease | None:
    """One that still awaits its runner. A new lease in its place would know of no check."""
    if not task.generation or task.is_leased(now):
        return None
    last = find_lease(task.workspace_id, task.task_id, task.generation)
    if last and last.awaits_runner and last.is_held_by(holder):
        return last if last.outcome_at(now) == Outcome.EXPIRED else None
    return None


def require_passed_check(lease: Lease) -> None:
    if lease.check_command and (lease.awaits_runner or not lease.check_passed):
        raise refusals.unchecked(lease)


def require_no_check_awaited(actor: Actor, moved: Collection[Issue], now: datetime) -> None:
    """An agent cannot go round its check by setting the status, even if it ends its lease first."""
    ahead = (Issue.Status.IN_REVIEW, Issue.Status.DONE)
    if actor.agent and (issues := [issue for issue in moved if issue.status in ahead]):
        awaiting = Lease.objects.filter(
            Q(ended_at=None) | Q(expires_at__gt=now),
            issue__in=issues,
            agent=actor.agent,
            awaits_runner=True,
        )
        if lease := awaiting.exclude(check_command="").first():
            raise refusals.unchecked(lease)
