"""How much work is at each step of the way: ready, building, in review, approved, landed."""

from collections import Counter
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from inbox.digest.landings import landed_issues
from inbox.digest.outcomes import Period
from inbox.models import Source, Task
from pages.frame.listing import MOST_COUNTED, count_up_to
from pages.work.holds import Holding
from tracker.models import Issue, Project


class Way(NamedTuple):
    ready: int
    building: int
    """Work that has both a lease and a claim counts once."""
    leased: int
    claimed: int
    in_review: int
    reviewing: int
    approved: int
    landing: int
    landed: int
    done: int
    """The digest's Done. Test work, and work accepted by hand, never lands."""


def way(holding: Holding, ready: QuerySet[Task], lately: Period) -> Way:
    workspace = lately.workspace
    leased = [lease.target for lease in holding.leases]
    claimed = {claim.target for claim in holding.claims}
    by_source = Counter(task_id.partition(":")[0] for task_id in leased)
    reviewing, landing = by_source[Source.REVIEW], by_source[Source.MERGE]
    building = len(leased) - reviewing - landing
    issues = Issue.objects.filter(workspace=workspace)
    closed = workspace.projects.exclude(status=Project.Status.ACTIVE)
    handed_in = issues.filter(status=Issue.Status.IN_REVIEW).exclude(project__in=closed)
    return Way(
        ready=count_up_to(ready),
        building=building + len({f"{Source.BUG}:{ref}" for ref in claimed}.difference(leased)),
        leased=building,
        claimed=len(claimed),
        reviewing=reviewing,
        landing=landing,
        landed=count_up_to(landed_issues(lately)),
        done=lately.count("done", MOST_COUNTED + 1),
        **handed_in.aggregate(
            in_review=Count("pk", filter=Q(approved_at=None)), approved=Count("approved_at")
        ),
    )
