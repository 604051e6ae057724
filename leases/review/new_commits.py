"""A review or a landing is of one commit, so a new commit ends the leases for the old one."""

from collections.abc import Collection
from datetime import datetime

from holds.models import Cause
from inbox.models import NEW_WORK, ON_REQUEST, Absence, Task
from leases import endings, transitions
from leases.lookups import open_lease
from tracker.models import Issue
from workspaces.actors import Actor


def start_afresh(actor: Actor, issues: Collection[Issue], now: datetime) -> None:
    """The caller goes on to derive their tasks, which then return as new work."""
    for task in Task.objects.filter(issue__in=issues, source__in=ON_REQUEST):
        lease = open_lease(task)
        if lease and lease.is_in_force(now):
            reason = "The issue has a new commit."
            endings.withdraw(actor, task, lease, Cause.FINISHED, now, reason)
        elif lease:
            transitions.record_expiry(actor, task, lease, now)
        task.change(absence=Absence.FINISHED, **NEW_WORK)
