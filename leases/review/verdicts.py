"""Approving an issue's commit, asking for changes, and accepting outright."""

from datetime import datetime

from inbox.authors import is_own_review
from leases import endings, late_calls, refusals
from leases.review import steps
from leases.review.steps import CHANGES, Held
from leases.transitions import Handoff
from operations.refusal import Refusal
from tracker import comments
from tracker.models import Issue
from tracker.models.feed import SHORTEST_SHA
from tracker.obstacles import check_may_finish
from workspaces.actors import Actor

APPROVE = "approve"


def by_reviewer(
    actor: Actor, issue: Issue, held: Held, verdict: str, note: str, seen: str, now: datetime
) -> bool:
    """True if this lease has given that verdict already."""
    task, lease = held.task, held.lease
    if late_calls.is_already_done(task, lease, held.holder, late_calls.Action.COMPLETE, now):
        if lease.reason != verdict:
            raise Refusal(
                "conflict", f"Your verdict on {issue.ref} was {lease.reason}, and stands."
            )
        return True
    if is_own_review(task, lease.agent_id):
        raise refusals.not_in_pool(task.task_id, "own_work", next="Release this review.")
    check_is_current(issue, seen or None)
    handoff = Handoff(note, issue.branch, commit=issue.commit)
    endings.complete(actor, task, lease, handoff, now, reason=verdict)
    _give(actor, issue, verdict, note, now)
    return False


def by_person(
    actor: Actor, issue: Issue, verdict: str, note: str, seen: str | None, now: datetime
) -> bool:
    """True for a repeat. A person may name the commit that the author left out."""
    lacks_commit = issue.status == Issue.Status.IN_REVIEW and not issue.commit
    # One from an earlier round comes from a page that is out of date.
    if verdict == APPROVE and seen and lacks_commit and not issue.holds.filter(commit=seen):
        steps.write(actor, issue, {"commit": seen}, now)
    if verdict == APPROVE and issue.approved:
        _check_commit(issue, seen)
        if note and not comments.thread_of(issue).filter(author=actor.name, text=note).exists():
            comments.add(actor, issue, note, now)
        return True
    check_is_current(issue, seen)
    _give(actor, issue, verdict, note, now)
    return False


def accept(actor: Actor, issue: Issue, seen: str | None, now: datetime) -> bool:
    """True if the issue is done already."""
    if issue.status == Issue.Status.DONE:
        return True
    check_is_current(issue, seen)
    check_may_finish(issue, despite_blockers=True)
    steps.write(actor, issue, {"status": Issue.Status.DONE}, now)
    return False


def check_is_current(issue: Issue, seen: str | None) -> None:
    """`seen` is the commit that was looked at: empty if there was none, and None if not said."""
    if issue.status != Issue.Status.IN_REVIEW:
        raise Refusal("conflict", f"{issue.ref} is {issue.status}, not in review.")
    _check_commit(issue, seen)


def _check_commit(issue: Issue, seen: str | None) -> None:
    if seen is None:
        return
    short, long = sorted((seen.lower(), issue.commit.lower()), key=len)
    if short != long and not (len(short) >= SHORTEST_SHA and long.startswith(short)):
        raise Refusal(
            "conflict",
            f"{issue.ref} is at another commit than the one you looked at. Nothing was changed.",
            commit=issue.commit or None,
            next="Look at its present commit.",
        )


def _give(actor: Actor, issue: Issue, verdict: str, note: str, now: datetime) -> None:
    if verdict == CHANGES:
        steps.announce(actor, "issue.changes_requested", issue, now, reason=note)
        steps.send_back(actor, issue, CHANGES, note, now)
        return
    approval = {"approved_at": now, "approved_by": actor.name}
    if not (issue.branch or issue.commit):
        check_may_finish(issue, despite_blockers=actor.agent is None)
        approval["status"] = Issue.Status.DONE
    if note:
        comments.add(actor, issue, note, now)
    steps.announce(actor, "issue.approved", issue, now, reason=note)
    steps.write(actor, issue, approval, now)
    if issue.branch and not issue.commit:
        reason = "It is approved, but no commit was recorded for its branch."
        steps.announce(actor, "landing.stuck", issue, now, problem="no_commit", reason=reason)
