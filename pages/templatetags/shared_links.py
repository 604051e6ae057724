"""What a page says when it cannot show just what its link meant."""

from typing import Any

from django import template

from pages.frame.access import PageRequest
from tracker.models import Project

register = template.Library()


@register.inclusion_tag("parts/other_workspaces.html", takes_context=True)
def other_workspaces(context: template.Context) -> dict[str, Any]:
    """Offers the reader's other workspaces that have the project which the address names."""
    request: PageRequest = context["request"]
    members, key = getattr(request, "memberships", []), _project_named_in(request)
    if len(members) < 2 or not key or request.method != "GET":
        return {}
    projects = Project.objects.filter(key=key, workspace__in=[m.workspace_id for m in members])
    homes = set(projects.values_list("workspace", flat=True))
    is_here = request.workspace.pk in homes
    came_from_a_page = request.headers.get("Referer", "").startswith(
        request.build_absolute_uri("/")
    )
    if is_here and came_from_a_page:
        return {}
    others = [m.workspace for m in members if m.workspace_id in homes and m != request.member]
    return {"request": request, "key": key, "is_here": is_here, "workspaces": others}


def _project_named_in(request: PageRequest) -> str:
    path = request.resolver_match.kwargs if request.resolver_match else {}
    named = path.get("key") or path.get("ref") or path.get("task_id") or request.GET.get("project")
    return (named or "").replace("\0", "").rpartition(":")[2].partition("-")[0].upper()
