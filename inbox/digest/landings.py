"""What reached the default branch in a period, and what the work cost."""

from functools import cache
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from holds.costs.models import TOKENS
from holds.costs.totals import USES_NO_MODEL
from holds.models import Hold
from inbox.digest.outcomes import Period
from tracker.models import Issue

# A resumed lease's usage is with the lease that it carries on.
IS_AN_ATTEMPT = Q(resumed_from=None) & ~Q(USES_NO_MODEL, usage=None)
HAS_NO_TOKENS = Q(**{f"usage__{name}": None for name in TOKENS})
SUMS = {
    "cost_usd": Sum("usage__cost_usd"),
    "tokens": Sum(sum(Coalesce(F(f"usage__{name}"), 0) for name in TOKENS), filter=~HAS_NO_TOKENS),
    "attempts": Count("pk"),
    "attempts_without_cost": Count("pk", filter=Q(usage__cost_usd=None)),
    "attempts_without_tokens": Count("pk", filter=HAS_NO_TOKENS),
}
NO_ATTEMPTS = dict.fromkeys(SUMS, 0) | {"cost_usd": None, "tokens": None}


def landed_issues(period: Period) -> QuerySet[Issue]:
    within = period.covers("merged_at", "project__key")
    return Issue.objects.filter(within, workspace=period.workspace)


def landed(period: Period, limit: int, offset: int) -> dict[str, Any]:
    """An issue's cost is that of all its attempts and reviews, whenever they were."""
    issues = landed_issues(period)
    newest = list(
        issues.order_by("-merged_at", "-pk").values(
            "pk", "ref", "title", "merged_commit", "merged_at", "approved_by"
        )[offset : offset + limit]
    )
    attempts = Hold.objects.filter(IS_AN_ATTEMPT)
    of_newest = attempts.filter(issue__in=[issue["pk"] for issue in newest]).values("issue")
    costs = {cost["issue"]: cost for cost in of_newest.annotate(**SUMS)}
    return {
        "landed": [issue | costs.get(issue["pk"], NO_ATTEMPTS) for issue in newest],
        "landed_count": issues.count(),
        "landed_cost": attempts.filter(issue__in=issues).aggregate(**SUMS),
    }


def cost(period: Period) -> dict[str, Any]:
    """Of the attempts that began in the period, whatever came of them."""
    began = Hold.objects.values("pk").filter(
        period.covers("started_at", "project_key"), workspace=period.workspace
    )
    # Holds are indexed by their end, not their start.
    ended = began.filter(kind__in=Hold.Kind.values, ended_at__gte=period.since)
    either = ended.union(began.filter(ended_at=None), all=True)
    return next(iter(_sums_by_workspace().filter(pk__in=either)), NO_ATTEMPTS)


@cache  # It takes longer to build than to run.
def _sums_by_workspace() -> QuerySet[Any, Any]:
    return Hold.objects.filter(IS_AN_ATTEMPT).values("workspace").annotate(**SUMS)
