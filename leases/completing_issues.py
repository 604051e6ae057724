"""Completing the lease on an issue, which sends the issue to review."""

from datetime import datetime

from holds.models import Hold
from inbox import sync
from inbox.models import Task
from leases import endings
from leases.models import Lease
from leases.transitions import Handoff
from tracker import issues
from tracker.locks import IssueLock
from tracker.models import Issue
from tracker.obstacles import check_may_finish
from tracker.reconciling import reconcile
from tracker.submissions import BUILDING, offered
from workspaces.actors import Actor


def complete_issue(
    actor: Actor, issue: IssueLock, task: Task, lease: Lease, handoff: Handoff, now: datetime
) -> None:
    require_no_obstacle(issue)
    endings.complete(actor, task, lease, handoff, now)
    issues.send_to_review(actor, issue, lease.branch, lease.commit, now)
    if issue.is_linked or issue.agent_review:
        reconcile(actor, now, issues=[issue.pk])
    else:  # Nothing else can have changed: review ends no claim, and nobody waits for it.
        sync.finish(task)


def require_no_obstacle(issue: IssueLock) -> None:
    if issue.is_linked:
        check_may_finish(Issue.objects.get(pk=issue.pk))


def follow_record(actor: Actor, issue: IssueLock, task: Task, lease: Lease, now: datetime) -> None:
    """A runner may record the commit only after its agent has sent the issue to review."""
    is_last_word = lease.ended_at and lease.generation == task.generation and lease.commit
    if is_last_word and lease.commit != issue.commit:
        in_review = Issue.objects.filter(pk=issue.pk, status=Issue.Status.IN_REVIEW)
        later = Hold.objects.filter(BUILDING, issue=issue.pk, pk__gt=lease.pk).exclude(commit="")
        if not later.exists():
            work = offered(issue, lease.branch, lease.commit)
            issues.update_many(actor, dict.fromkeys(in_review, work), now)
