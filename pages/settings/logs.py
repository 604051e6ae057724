"""Logs: to read, filter, page through and download."""

from datetime import timedelta

from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from operations.runner import validated
from pages.frame.access import PageRequest, page
from pages.frame.listing import Filter, Listing
from tracker.api.exports import export_log
from tracker.exports import columns
from tracker.exports.formats import download
from workspaces.api.workspace import list_log
from workspaces.log import SUBJECTS

PERIODS = [
    ("1", "Last hour"),
    ("24", "Last 24 hours"),
    ("168", "Last 7 days"),
    ("720", "Last 30 days"),
]


def _listing(request: PageRequest) -> Listing:
    list_log.permission(request.actor)
    workspace = request.workspace
    return Listing(
        request,
        workspace.log.all(),
        search=["action", "actor", "target"],
        filters=[
            Filter("about", "About", list(SUBJECTS.items()), "action__startswith"),
            Filter("hours", "Time", PERIODS, _within),
            *(Filter(name, name.capitalize()) for name in ("action", "actor", "target")),
        ],
        sorts={"time": "pk"},
        sort="-time",
    )


def _within(hours: str) -> Q:
    return Q(at__gte=timezone.now() - timedelta(hours=int(hours)))


@page
def logs(request: PageRequest) -> HttpResponse:
    return render(request, "settings/logs.html", {"listing": _listing(request)})


@page
def export(request: PageRequest, kind: str) -> HttpResponseBase:
    """The entries that the page's search and filters let through."""
    rows = _listing(request).matching
    return download(rows, columns.LOG, "logs", validated(export_log, {"format": kind})["format"])


urlpatterns = [
    path("settings/logs", logs, name="logs"),
    path("settings/logs.<slug:kind>", export, name="logs-export"),
]
