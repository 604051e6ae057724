"""The list of projects, one project, and its buttons."""

from collections import Counter
from typing import Any

from django.db.models import prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from claims.models import Claim
from holds.replies import with_visible_claim
from leases.models import Lease
from pages.frame import seen
from pages.frame.access import PageRequest, page, permits
from pages.frame.actions import act, act_on_selected, action, posted
from pages.frame.forms import member_names
from pages.frame.listing import Filter, Listing
from pages.issue_list import with_holds
from pages.work.holds import Holding, live_leases, visible_claims
from pages.work.timeline import timeline
from tracker.api.projects import create_project, delete_project, update_project
from tracker.lookups import find_project
from tracker.models import Issue, Project
from tracker.permissions import manages

ISSUES_SHOWN = 10
HOLDS_NAMED = 8
CLOSINGS = {"completed": "Complete", "cancelled": "Cancel", "archived": "Archive"}


@page
def project_list(request: PageRequest) -> HttpResponse:
    workspace = request.workspace
    listing = Listing(
        request,
        workspace.projects.defer("description").select_related("lead__user"),
        search=["key", "name"],
        names=["key"],
        filters=[
            Filter("status", "Status", Project.Status.choices, default=Project.Status.ACTIVE),
            Filter("lead", "Lead", member_names(workspace), "lead__user__username"),
        ],
        sorts={"key": "key", "name": "name", "status": "status", "updated": "updated_at"},
        sort="key",
    )
    prefetch_related_objects(listing.rows, with_visible_claim())
    live = Lease.objects.in_force(timezone.now()).filter(workspace=workspace)
    leased = Counter(live.values_list("project_key", flat=True))
    for project in listing.rows:
        project.leased = leased[project.key]
    context = {
        "listing": listing,
        "has_projects": workspace.projects.exists(),
        "may_create": permits(request.actor, create_project),
        "managed": {project.key for project in listing.rows if manages(request.actor, project)},
    }
    return render(request, "projects/list.html", context)


@page
def project_page(request: PageRequest, key: str) -> HttpResponse:
    actor, now = request.actor, timezone.now()
    project = find_project(actor, key.upper())
    holders_seen = seen.token("project_holders", project)
    own = visible_claims(actor, now, project=project)
    claims = visible_claims(actor, now, project_key=project.key, project=None)
    in_force = len(Holding(actor, now, project_key=project.key).claims)
    leases = live_leases(actor, now, project_key=project.key)
    unfinished = project.issues.filter(status__in=Issue.UNFINISHED).defer("description")
    context = {
        "project": project,
        "claim": next(iter(own), None),
        "claims": claims,
        "leases": leases,
        "holders": _holders(
            [c for c in (*own, *claims) if c.is_in_force(now)], leases, in_force + leases.total
        ),
        "holders_seen": holders_seen,
        "issues": with_holds(list(unfinished.order_by("-updated_at", "-pk")[:ISSUES_SHOWN])),
        "steps": project.steps.select_related("initiative"),
        "timeline": timeline(
            request, target=project.key, claims=Claim.objects.filter(project=project)
        ),
        "manages": manages(actor, project),
        "closings": CLOSINGS,
    }
    return render(request, "projects/project.html", context)


def _holders(claims: list[Claim], leases: list[Any], total: int) -> str:
    """What a person reads before they close or delete a project."""
    holds = [(claim, "claim", claim.target) for claim in claims]
    holds += [(lease, "lease", lease.ref) for lease in leases]
    lines = [f"• {h.agent} ({h.agent.member}): {kind} on {ref}" for h, kind, ref in holds]
    if total > HOLDS_NAMED:
        lines[HOLDS_NAMED:] = [f"• and {total - HOLDS_NAMED} more"]
    return "\n".join(["This ends the work of:", *lines]) if lines else "Nobody holds work in it."


@action
def change(request: PageRequest, key: str) -> HttpResponse:
    arguments = {"project": key, **posted(request, "status", "paused")}
    return act(request, update_project, arguments, f"Saved {key}.")


@action
def change_selected(request: PageRequest) -> HttpResponse:
    return act_on_selected(request, update_project, "project", posted(request, "paused"), "Changed")


@action
def delete(request: PageRequest, key: str) -> HttpResponse:
    return act(request, delete_project, {"project": key}, f"Deleted {key}.", then="/projects")


urlpatterns = [
    path("projects", project_list, name="projects"),
    path("projects/change", change_selected, name="change-projects"),
    path("projects/<key>", project_page, name="project"),
    path("projects/<key>/change", change, name="change-project"),
    path("projects/<key>/delete", delete, name="delete-project"),
]
