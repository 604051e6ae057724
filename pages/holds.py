"""Every lease and every claim, for when there are more than the board shows."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from claims.models import Claim
from leases.models import Lease
from pages.frame.access import PageRequest, page
from pages.frame.listing import Filter, Listing
from pages.work.holds import HOLDS_SHOWN, live_leases, visible_claims


@page
def leases(request: PageRequest) -> HttpResponse:
    now = timezone.now()
    listing = _ids(request, Lease.objects.in_force(now).order_by("pk"), "target", "title")
    rows = live_leases(request.actor, now, pk__in=listing.rows)
    return render(request, "board/holds.html", {"listing": listing, "leases": rows, "of": "Leases"})


@page
def claims(request: PageRequest) -> HttpResponse:
    listing = _ids(request, Claim.objects.visible().order_by("-pk"), "target", "issue__title")
    rows = visible_claims(request.actor, timezone.now(), pk__in=listing.rows)
    return render(request, "board/holds.html", {"listing": listing, "claims": rows, "of": "Claims"})


def _ids(request: PageRequest, holds: QuerySet[Any], *searched: str) -> Listing:
    return Listing(
        request,
        holds.filter(workspace=request.workspace).values_list("pk", flat=True),
        search=[*searched, "agent__name", "session_id"],
        filters=[
            Filter("project", "Project", where="project_key"),
            Filter("agent", "Agent", where="agent__name"),
        ],
        size=HOLDS_SHOWN,
    )


urlpatterns = [path("leases", leases), path("claims", claims)]
