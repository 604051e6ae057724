"""Filtering lists by assignee. Work stays assigned to some who can be given no more."""

from typing import Any

from django.db.models import Model, Q

from pages.frame.access import PageRequest
from pages.frame.forms import assignee_choices
from tracker.models.common import ANY_AGENT
from workspaces.models import Workspace


def filter_choices(request: PageRequest, offered: list[Any]) -> list[Any]:
    """`offered`, and whoever the address names if they are or were in the workspace."""
    named = request.GET.get("assignee", "")
    if "\0" in named or not any(_find(request.workspace, named).values()):
        return offered
    return assignee_choices(request.workspace, named)


def assigned_to(workspace: Workspace, name: str) -> Q:
    """A name that is nobody's finds the unassigned work."""
    return Q(any_agent=name == ANY_AGENT, **_find(workspace, name))


def _find(workspace: Workspace, assignee: str) -> dict[str, Model | None]:
    kind, _, name = assignee.partition(":")
    agents = workspace.agents.filter(folded_name=name.casefold())
    members = workspace.members.filter(user__username=name)
    return {
        "assignee_agent": agents.first() if kind == "agent" else None,
        "assignee_member": members.first() if kind == "user" else None,
    }
