"""The ranked inbox, and the tasks that are kept out of it."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from inbox import pool, ranking, replies
from inbox.models import GONE, RANK, Absence, Source, Task
from leases import upkeep
from pages.frame.access import PageRequest, page
from pages.frame.listing import Filter, Listing, count_up_to
from pages.work.parked import parked_tasks, with_last_attempt
from tracker.models import Project
from tracker.permissions import manages
from workspaces.models import Workspace

VIEWS = {
    "": "Ready",
    "all": "Including held",
    "assigned": "For a named agent",
    "waiting": "Cooling or snoozed",
    "blocked": "Blocked",
    "on_hold": "On hold",
    "parents": "Parents",
    "parked": "Parked",
}
KEPT_OUT = {
    "waiting": "snoozed or cooling down",
    "parked": "parked",
    "blocked": "blocked",
    "on_hold": "on hold",
    "parents": "waiting for sub-issues",
    "assigned": "for a named agent",
}


@page
def inbox(request: PageRequest) -> HttpResponse:
    upkeep.before_read(request.actor)
    workspace, now = request.workspace, timezone.now()
    view = request.GET.get("view", "")
    view = view if view in VIEWS else ""
    active = workspace.projects.filter(status=Project.Status.ACTIVE).defer("description")
    projects = {project.key: project for project in active.order_by("key")}

    def tasks(chosen: dict[str, str]) -> QuerySet[Task]:
        project_id = projects[chosen["project"]].pk if chosen["project"] in projects else None
        wanted = pool.Filter(project_id, chosen["source"], chosen["label"].casefold())
        if view in ("", "all"):
            return pool.ranked(workspace, wanted, now, include_held=bool(view))
        only = {"project": project_id, "source": wanted.source, "label_rows__name": wanted.label}
        return _kept_out(workspace, view, now).filter(**{k: v for k, v in only.items() if v})

    listing = Listing(
        request,
        tasks,
        search=["task_id", "title"],
        filters=[
            Filter("project", "Project", projects),
            Filter("source", "Source", Source.choices),
            Filter("label", "Label"),
        ],
        view=view,
    )
    rows: list[Any] = replies.as_rows(listing.rows, now)
    if view == "parked":
        rows = with_last_attempt(request.actor, rows)
    is_empty = view in ("", "all") and not (rows or listing.is_narrowed)
    context = {
        "elsewhere": _elsewhere(workspace, now) if is_empty else [],
        "views": VIEWS,
        "view": view,
        "listing": listing,
        "tasks": rows if view == "parked" else sorted(rows, key=ranking.order),
        "paused": [project for project in projects.values() if project.paused],
        "managed": {key for key, project in projects.items() if manages(request.actor, project)},
    }
    return render(request, "tasks/inbox.html", context)


def _elsewhere(workspace: Workspace, now: datetime) -> list[tuple[str, str, int]]:
    """The views that hold work while the inbox is empty, each with its words and its count."""
    counts = {view: count_up_to(_kept_out(workspace, view, now)) for view in KEPT_OUT}
    return [(view, words, counts[view]) for view, words in KEPT_OUT.items() if counts[view]]


def _kept_out(workspace: Workspace, view: str, now: datetime) -> QuerySet[Task]:
    if view == "parked":
        return parked_tasks(workspace)
    # Each names the workspace in the way that leads to its own index.
    unparked = Q(workspace=workspace, parked="")
    condition = {
        "assigned": Q(agent__in=workspace.agents.all()),
        "waiting": unparked & Q(cooling_until__gt=now) | unparked & Q(snoozed_until__gt=now),
        "blocked": Q(workspace=workspace, absence=Absence.BLOCKED),
        "on_hold": Q(workspace=workspace, absence=Absence.ON_HOLD),
        "parents": Q(workspace=workspace, absence=Absence.HAS_CHILDREN),
    }[view]
    tasks = Task.objects.filter(condition, project_absence="")
    return tasks.exclude(absence__in=GONE).order_by(*RANK).prefetch_related("agent")


urlpatterns = [path("inbox", inbox, name="inbox")]
