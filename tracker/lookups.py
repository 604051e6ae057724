"""Tracked work by key or ref. Another workspace's work does not exist for the caller."""

from typing import Any, TypeVar

from django.db.models import QuerySet

from operations.refusal import Refusal, invalid
from tracker.models import Assignment, Case, Feature, Issue, Project
from tracker.models.common import ANY_AGENT
from workspaces.actors import Actor
from workspaces.lookups import find_agent, find_member

Work = TypeVar("Work", Issue, Case, Assignment)


def visible_projects(actor: Actor) -> QuerySet[Project]:
    projects = Project.objects.filter(workspace=actor.workspace)
    return projects.filter(key=actor.project_key) if actor.project_key else projects


def find_project(actor: Actor, key: str) -> Project:
    project = Project.objects.filter(workspace=actor.workspace, key=key).first()
    if project is None:
        raise Refusal("not_found", f"There is no project {key}.")
    actor.check_project(key)
    return project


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
    """An issue's, case's or assignment's arguments as column values. Naming a feature makes it."""
    columns = dict(arguments)
    if "assignee" in columns:
        columns |= assignee_fields(actor, columns.pop("assignee"))
    if name := columns.get("feature"):
        columns["feature"] = Feature.objects.get_or_create(project=project, name=name)[0]
    elif "feature" in columns:
        columns["feature"] = None
    return columns
