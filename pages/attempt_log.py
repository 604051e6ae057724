"""What one attempt printed, followed while it runs."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from claims.targets import find_claim
from holds.costs.models import Usage
from holds.models import Hold
from holds.output import storing
from leases.api.logs import get_task_log
from leases.attempt_lookups import as_first_granted, as_last_granted, find_attempt
from leases.models import Lease
from operations.runner import validated
from pages.frame.access import PageRequest, page
from pages.work.outcomes import badge_of

CHARACTERS_FOLLOWED = 50_000
"""The page is fetched whole every few seconds, so it has only the end unless asked for all."""
LAST_WORDS = timedelta(minutes=1)
ATTEMPTS_OFFERED = 10


@page
def task_log(request: PageRequest, task_id: str) -> HttpResponse:
    given = {"task_id": task_id, "generation": request.GET.get("generation") or None}
    asked = validated(get_task_log, given)
    lease = find_attempt(request.actor, asked["task_id"], asked.get("generation"))
    firsts = Lease.objects.filter(
        workspace=request.workspace, target=asked["task_id"], resumed_from=None
    )
    latest = firsts.order_by("-generation").values_list("generation", flat=True)[:ATTEMPTS_OFFERED]
    generations = sorted(latest)
    numbered = enumerate(generations, start=firsts.count() - len(generations) + 1)
    context = {"target": asked["task_id"], "generations": list(numbered)}
    if lease:
        context |= _shown(request, as_first_granted(lease), as_last_granted(lease))
    return render(request, "tasks/log.html", context)


@page
def claim_log(request: PageRequest, claim_id: int) -> HttpResponse:
    claim = find_claim(request.actor, claim_id)
    context = {"target": claim.target, **_shown(request, claim, claim)}
    return render(request, "tasks/log.html", context)


def _shown(request: PageRequest, first: Hold, last: Hold) -> dict[str, Any]:
    now, is_whole = timezone.now(), "all" in request.GET
    offset = 0 if is_whole else max(storing.size_of(first) - CHARACTERS_FOLLOWED, 0)
    return {
        "hold": first,
        "outcome": badge_of(last, now),
        "usage": Usage.objects.filter(hold=first).first(),
        "stretches": list(storing.stretches(first, offset)),
        "has_earlier": offset > 0,
        "is_whole": is_whole,
        "is_followed": not is_whole and now < last.ends_at + LAST_WORDS,
    }


urlpatterns = [
    path("tasks/<task_id>/log", task_log, name="task-log"),
    path("claims/<int:claim_id>/log", claim_log, name="claim-log"),
]
