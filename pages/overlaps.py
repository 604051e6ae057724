"""Who overlaps whom and where, and all the files of one attempt."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from holds.models import Hold
from pages.frame.access import PageRequest, page
from pages.work import overlaps


@page
def every_overlap(request: PageRequest) -> HttpResponse:
    now = timezone.now()
    pairs, has_more = overlaps.pairs(request.workspace, now)
    fought_over = overlaps.most_fought_over(request.workspace, now)
    context = {"pairs": pairs, "has_more": has_more, "fought_over": fought_over}
    return render(request, "overlaps/overlaps.html", context)


@page
def footprint(request: PageRequest, hold: int) -> HttpResponse:
    own = Hold.objects.filter(workspace=request.workspace, footprint__isnull=False)
    found = get_object_or_404(own.select_related("agent", "footprint"), pk=hold).footprint
    pairs, has_more = overlaps.pairs(request.workspace, timezone.now(), of=found.hold)
    context = {
        "footprint": found,
        "files": found.paths.filter(is_former_name=False).order_by("path"),
        "reserved": found.reservations.order_by("pk"),
        "pairs": pairs,
        "has_more": has_more,
    }
    return render(request, "overlaps/footprint.html", context)


urlpatterns = [
    path("overlaps", every_overlap, name="overlaps"),
    path("footprints/<int:hold>", footprint, name="footprint"),
]
