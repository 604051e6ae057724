"""The Agent work board."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from inbox import pool, ranking, replies
from inbox.digest import landings
from inbox.digest.outcomes import Period
from leases import upkeep
from pages.frame.access import PageRequest, page, permits
from pages.frame.actions import act, action
from pages.frame.listing import MOST_COUNTED
from pages.work import holds, overlaps
from pages.work.needs_you import Reader, needs_you
from pages.work.way import way
from runners.api import dismiss_runner
from tracker.api.projects import create_project
from tracker.models import Project

NEXT_SHOWN = 6
ENDED_SHOWN = 6
NEEDS_OF_A_KIND = 4
NEEDS_OF_A_KIND_ON_THEIR_PAGE = 200


@page
def board(request: PageRequest) -> HttpResponse:
    actor, workspace = request.actor, request.workspace
    upkeep.before_read(actor)
    now = timezone.now()
    ready = pool.ranked(workspace, pool.Filter(), now)
    up_next = replies.as_rows(list(ready[:NEXT_SHOWN]), now)
    reader, lately = Reader(actor, now), Period.last(holds.RECENT, workspace, now)
    steps = way(reader.holding, ready, lately)
    has_begun = steps.building or steps.done
    leases, claims = reader.holding.first_leases(), reader.holding.first_claims()
    overlaps.mark([*leases, *claims], now)
    active = workspace.projects.filter(status=Project.Status.ACTIVE)
    context = {
        "needs": needs_you(reader, NEEDS_OF_A_KIND),
        "runners": reader.crew.listed,
        "leases": leases,
        "claims": claims,
        "overlapping": sum(hold.overlap is not None for hold in (*leases, *claims)),
        "failed": lately.count("failed", MOST_COUNTED + 1),
        "spent": landings.cost(lately) if reader.has_spent_lately else None,
        "up_next": sorted(up_next, key=ranking.order),
        "way": steps,
        "ended": holds.just_ended(workspace, now, ENDED_SHOWN),
        "paused": active.filter(paused=True).values("key"),
        "first_steps": None if has_begun else _first_steps(request),
    }
    return render(request, "board/board.html", context)


@page
def all_needs(request: PageRequest) -> HttpResponse:
    needs = needs_you(Reader(request.actor, timezone.now()), NEEDS_OF_A_KIND_ON_THEIR_PAGE)
    return render(request, "board/all_needs.html", {"needs": needs})


@action
def dismiss(request: PageRequest, runner_id: str) -> HttpResponse:
    return act(request, dismiss_runner, {"runner_id": runner_id}, "Dismissed the runner.")


def _first_steps(request: PageRequest) -> dict[str, object] | None:
    """What a new workspace has done so far; None once it has done all three."""
    workspace = request.workspace
    project = workspace.projects.order_by("pk").first()
    has_work = workspace.projects.filter(tasks__isnull=False).exists()
    has_agent = workspace.agents.filter(keys__last_used_at__isnull=False).exists()
    if has_agent and (has_work or workspace.projects.filter(holds__isnull=False).exists()):
        return None
    return {
        "project": project,
        "has_work": has_work,
        "has_agent": has_agent,
        "may_create": permits(request.actor, create_project),
    }


urlpatterns = [
    path("", board),
    path("board", board, name="board"),
    path("needs-you", all_needs, name="needs-you"),
    path("runners/<runner_id>/dismiss", dismiss, name="dismiss-runner"),
]
