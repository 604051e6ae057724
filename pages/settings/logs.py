"""Logs: to read, filter, page through and download."""

from datetime import timedelta

from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.text import Truncator

from intake.api.exports import export_log
from intake.exports import columns
from intake.exports.formats import download
from operations.runner import validated
from pages.frame.access import PageRequest, page
from pages.frame.listing import Filter, Listing
from pages.frame.wording import label_of
from pages.settings import log_search
from pages.templatetags.text import when
from pages.work.changes import changes_in, shown
from workspaces.api.workspace import list_log
from workspaces.log import SUBJECTS

MOST_CHARACTERS_SHOWN = 300
OF_A_CHANGE = ("changes", "setting", "old", "new")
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
        search=log_search.search,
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
    listing = _listing(request)
    for entry in listing.rows:
        entry.changes = changes_in(entry)
        entry.about = label_of(entry.target) if entry.action == "settings.changed" else entry.target
        entry.shown = [
            (label_of(name), _readable(name, value))
            for name, value in entry.details.items()
            if f"{name}:{value}" != entry.actor and not (entry.changes and name in OF_A_CHANGE)
        ]
    return render(request, "settings/logs.html", {"listing": listing})


def _readable(name: str, value: object) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if name in ("due_at", "on_hold_until", "assignee"):
        return shown(name, value)
    if name == "until" or name.endswith("_at"):
        return when(parse_datetime(str(value)))
    return Truncator(str(value)).chars(MOST_CHARACTERS_SHOWN)


@page
def export(request: PageRequest, kind: str) -> HttpResponseBase:
    """The entries that the page's search and filters let through."""
    rows = _listing(request).matching
    return download(rows, columns.LOG, "logs", validated(export_log, {"format": kind})["format"])


urlpatterns = [
    path("settings/logs", logs, name="logs"),
    path("settings/logs.<slug:kind>", export, name="logs-export"),
]
