"""Tracked work by key or ref. Another workspace's work does not exist for the caller."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet

from operations import sql
from operations.refusal import Refusal, invalid
from tracker import features
from tracker.models import Assignment, Case, Issue, Project
from tracker.models.common import ANY_AGENT
from tracker.search.index import Scope
from workspaces.actors import Actor
from workspaces.lookups import find_agent, find_member

Work = TypeVar("Work", Issue, Case, Assignment)

# Every claim-next of a key that is limited to one project runs this.
PROJECT = sql.Columns(Project, "p")
FIND_PROJECT = f"""
    SELECT {PROJECT} FROM tracker_project p WHERE workspace_id = %(workspace)s AND "key" = %(key)s
"""


def visible_projects(actor: Actor) -> QuerySet[Project]:
    projects = Project.objects.filter(workspace=actor.workspace)
    return projects.filter(key=actor.project_key) if actor.project_key else projects


def find_project(actor: Actor, key: str) -> Project:
    project = PROJECT.first(FIND_PROJECT, workspace=actor.workspace.pk, key=key)
    if project is None:
        raise Refusal("not_found", f"There is no project {key}.")
    actor.check_project(key)
    return project


def search_scope(actor: Actor, project_key: str | None = None) -> Scope:
    """What the caller may see, or that one project."""
    key = project_key or actor.project_key
    return Scope(actor.workspace.pk, find_project(actor, key).pk if key else None)


def find(actor: Actor, model: type[Work], ref: str) -> Work:
    rows = model.objects.filter(workspace=actor.workspace, ref=ref)
    row = rows.select_related("project").first()
    if row is None:
        raise Refusal("not_found", f"There is no {model._meta.verbose_name} {ref}.")
    actor.check_project(row.project.key)
    return row


def assignee_fields(actor: Actor, assignee: str | None) -> dict[str, Any]:
    """The columns for `any_agent`, `agent:NAME`, `user:NAME` or nobody."""
    kind, _, name = (assignee or "").partition(":")
    if assignee and assignee != ANY_AGENT and not (kind in ("agent", "user") and name):
        raise invalid("assignee", "Give any_agent, agent:NAME, user:NAME or null.")
    agent = find_agent(actor, name) if kind == "agent" else None
    if agent and agent.disabled_at:
        raise invalid("assignee", f"The agent {agent} is disabled.")
    return {
        "any_agent": assignee == ANY_AGENT,
        "assignee_agent": agent,
        "assignee_member": find_member(actor, name) if kind == "user" else None,
    }


def to_columns(actor: Actor, project: Project, arguments: dict[str, Any]) -> dict[str, Any]:
    return each_to_columns(actor, project, [arguments])[0]


def each_to_columns(
    actor: Actor, project: Project, many: Sequence[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Issues', cases' or assignments' arguments as column values. Naming a feature makes it."""
    named = {arguments["assignee"] for arguments in many if "assignee" in arguments}
    assignees = {name: assignee_fields(actor, name) for name in named}
    by_name = features.named(project, [name for each in many if (name := each.get("feature"))])
    all_columns = [dict(arguments) for arguments in many]
    for columns in all_columns:
        if "assignee" in columns:
            columns |= assignees[columns.pop("assignee")]
        if "feature" in columns:
            columns["feature"] = by_name.get(columns["feature"])
    return all_columns
