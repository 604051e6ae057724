"""Completing the lease on an issue, which sends the issue to review."""

from datetime import datetime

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
from workspaces.actors import Actor


def complete_issue(
    actor: Actor, issue: IssueLock, task: Task, lease: Lease, handoff: Handoff, now: datetime
) -> None:
    require_no_obstacle(issue)
    endings.complete(actor, task, lease, handoff, now)
    issues.send_to_review(actor, issue, now)
    if issue.is_linked:
        reconcile(actor, now, issues=[issue.pk])
    else:  # Nothing else can have changed: review ends no claim, and nobody waits for it.
        sync.finish(task)


def require_no_obstacle(issue: IssueLock) -> None:
    if issue.is_linked:
        check_may_finish(Issue.objects.get(pk=issue.pk))
