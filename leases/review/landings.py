"""News from the merge queue: an issue's code is on the default branch, or could not get there."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from holds.holder import Holder
from holds.models import Cause, Outcome
from inbox.models import Parked, Source, Task
from leases import endings, late_calls, refusals, setbacks, supervision
from leases.late_calls import Action
from leases.lookups import open_lease
from leases.review import steps
from leases.review.steps import CHECK_FAILED, CONFLICT, Held
from leases.transitions import Handoff
from operations.text import head_and_tail
from tracker import comments, feed, issues, review_guard
from tracker.editing import Columns
from tracker.models import Issue, LandingAlert
from workspaces import log
from workspaces.actors import Actor

Alert = LandingAlert.Problem
NOT_PUSHED = "not_pushed"
IN_WORDS: dict[str, str] = {
    CONFLICT: "It conflicts with the default branch",
    CHECK_FAILED: "It fails the check once it is merged with the default branch",
    Alert.DEFAULT_BRANCH_RED: Alert.DEFAULT_BRANCH_RED.label,
    Alert.PUSH_REFUSED: Alert.PUSH_REFUSED.label,
    NOT_PUSHED: Parked.NOT_PUSHED.label,
}
LONGEST_REASON = 2_000


def confirm(actor: Actor, issue: Issue, held: Held, commit: str, note: str, now: datetime) -> bool:
    """Under a merge lease. True for a repeat."""
    task, lease = held.task, held.lease
    if not lease.is_held_by(held.holder):
        late_calls.check_not_lost(task, lease, held.holder, now)
    if lease.is_in_force(now):
        endings.complete(actor, task, lease, Handoff(note, commit=commit), now, reason="landed")
    elif _is_known(issue, commit, lease.started_at) or lease.reason == "landed":
        return True
    elif issue.status == Issue.Status.DONE:
        pass  # A person accepted it meanwhile.
    elif _was_overruled(issue, held, now):
        _keep_late_landing(actor, issue, commit, now)
        return False
    else:
        # Whoever has the task next finds the commit on the default branch, and confirms it.
        late_calls.check_not_lost(task, lease, held.holder, now)
        if lease.outcome_at(now) != Outcome.EXPIRED and lease.cause != Cause.PROJECT_CLOSED:
            raise refusals.ended(lease, now)
    steps.write(actor, issue, _landed(commit, now), now)
    _after_landing(actor, issue, note, now)
    return False


def confirm_by_hand(
    actor: Actor, issue: Issue, holder: Holder | None, commit: str, note: str, now: datetime
) -> bool:
    """Without a merge lease. True for a repeat."""
    if _is_known(issue, commit):
        return True
    if issue.status == Issue.Status.CANCELLED:
        _keep_late_landing(actor, issue, commit, now)
        return False
    _complete_own_lease(actor, issue, holder, Handoff(note, commit=commit), now)
    if issue.status != Issue.Status.DONE and review_guard.binds(actor, issue.project):
        return _leave_in_review(actor, issue, commit, now)
    issues.update(actor, issue, _landed(commit, now), now)
    _after_landing(actor, issue, note, now)
    return False


def merged_elsewhere(actor: Actor, merged: Collection[Issue], commit: str, now: datetime) -> None:
    """The repository's host says so. The caller has seen to it that they may be finished."""
    done: Columns = _landed(commit, now) if commit else {"status": Issue.Status.DONE}
    issues.update_many(actor, dict.fromkeys(merged, done), now)
    for issue in merged:
        if commit and (issue.branch or issue.commit):
            _after_landing(actor, issue, "", now)


def report(actor: Actor, issue: Issue, held: Held, problem: str, note: str, now: datetime) -> bool:
    """True for a repeat."""
    task, lease, is_blamed = held.task, held.lease, problem in (CONFLICT, CHECK_FAILED)
    action = Action.COMPLETE if is_blamed else Action.RELEASE
    if late_calls.is_already_done(task, lease, held.holder, action, now):
        return True
    told = f"{IN_WORDS[problem]}.\n\n{note}".strip()
    handoff, reason = Handoff(told), head_and_tail(told, LONGEST_REASON)
    if is_blamed:
        endings.complete(actor, task, lease, handoff, now, reason=problem)
        steps.announce(actor, "issue.landing_failed", issue, now, problem=problem, reason=reason)
        steps.send_back(actor, issue, problem, told, now)
        return False
    endings.release(actor, task, lease, handoff, now)
    if problem == NOT_PUSHED:
        comments.add(actor, issue, told, now)
        steps.announce(actor, "issue.landing_failed", issue, now, problem=problem, reason=reason)
        setbacks.park(actor, task, Parked.NOT_PUSHED, now)
        return False
    first = {"note": note, "raised_by": actor.name, "raised_at": now}
    _, is_news = issue.project.landing_alerts.get_or_create(
        defaults=first, issue=None, problem=problem
    )
    if is_news:
        log.record(actor, "landing.stuck", issue.project.key, now, problem=problem, reason=reason)
    return False


def _is_known(issue: Issue, commit: str, since: datetime | None = None) -> bool:
    """If the issue is unfinished all the same, someone has overruled that landing."""
    has_landed = issue.merged_at is not None and issue.merged_at >= (since or issue.merged_at)
    return commit == issue.merged_commit or (has_landed and issue.status == Issue.Status.DONE)


def _was_overruled(issue: Issue, held: Held, now: datetime) -> bool:
    """The approval that the lease was granted for has ended, and not by its holder's word."""
    lease = held.lease
    if lease.cause == Cause.FINISHED:
        return True
    is_another = issue.approved_at is None or issue.approved_at > lease.started_at
    return is_another and lease.outcome_at(now) in (Outcome.EXPIRED, Outcome.WITHDRAWN)


def _landed(commit: str, now: datetime) -> Columns:
    return {"status": Issue.Status.DONE, "merged_commit": commit, "merged_at": now}


def _after_landing(actor: Actor, issue: Issue, note: str, now: datetime) -> None:
    issue.project.landing_alerts.filter(Q(issue=None) | Q(issue=issue)).delete()
    if note:
        comments.add(actor, issue, note, now)
    steps.announce(actor, "issue.landed", issue, now, merged_commit=issue.merged_commit)
    _add_to_feed(actor, issue, now)


def _keep_late_landing(actor: Actor, issue: Issue, commit: str, now: datetime) -> None:
    """The status is as a person or a reviewer left it. Whether to revert is a person's choice."""
    is_open = issue.status == Issue.Status.OPEN
    landed = {"merged_commit": commit, "merged_at": now, "merge_default_branch": is_open}
    steps.write(actor, issue, landed, now)
    told = (
        f"It reached the default branch as {commit}, although it is "
        f"{issue.get_status_display().lower()} now. Accept it, or revert that commit."
    )
    comments.add(actor, issue, told, now)
    issue.project.landing_alerts.create(
        issue=issue, problem=Alert.LANDED_LATE, note=told, raised_by=actor.name, raised_at=now
    )
    steps.announce(actor, "issue.landed_late", issue, now, merged_commit=commit, reason=told)
    _add_to_feed(actor, issue, now)


def _add_to_feed(actor: Actor, issue: Issue, now: datetime) -> None:
    project = issue.project
    message = f"Merged {issue.ref}"
    feed.add_commit(actor, project, now, issue.merged_commit, message, project.default_branch)


def _complete_own_lease(
    actor: Actor, issue: Issue, holder: Holder | None, handoff: Handoff, now: datetime
) -> None:
    task = Task.objects.filter(issue=issue, source=Source.BUG, held_until__gt=now).first()
    if task and holder and (lease := open_lease(task)) and lease.is_held_by(holder):
        endings.complete(actor, task, lease, supervision.unless_recorded(lease, handoff), now)


def _leave_in_review(actor: Actor, issue: Issue, commit: str, now: datetime) -> bool:
    """Only a lander's or a person's word finishes it. A commit under review stays as it is."""
    told = f"Reported as merged by hand, as {commit}."
    was_told = issue.comments.filter(author=actor.name, text=told).exists()
    if not was_told:
        comments.add(actor, issue, told, now)
    if issue.status == Issue.Status.IN_REVIEW and issue.commit:
        return was_told
    issues.update(actor, issue, {"status": Issue.Status.IN_REVIEW, "commit": commit}, now)
    return False
