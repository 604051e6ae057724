import re
from typing import Any
from urllib.parse import urlsplit

from django.utils import timezone
from rest_framework import serializers

from holds.replies import with_visible_claim
from operations.fields import (
    MAX_DESCRIPTION,
    MAX_TITLE,
    Deleted,
    Items,
    Link,
    Name,
    OrNull,
    Prose,
    Strings,
    Time,
)
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import invalid
from tracker import projects
from tracker.api.common import ClaimableReply, InProject, branch_field
from tracker.branches import branch_name
from tracker.locks import lock_project
from tracker.lookups import find_project, visible_projects
from tracker.models import Project
from tracker.permissions import check_manages, require_builder
from workspaces.actors import Actor, allow_everyone, require_admin, require_work_scope
from workspaces.budgets import BudgetFields, BudgetReply
from workspaces.lookups import find_member

PROJECT_KEY = re.compile(r"[A-Z][A-Z0-9]{1,9}")


class ProjectReply(ClaimableReply, BudgetReply):
    related = ("lead__user", with_visible_claim())

    key = serializers.CharField()
    name = serializers.CharField()
    description = serializers.CharField()
    lead = OrNull()
    status = serializers.ChoiceField(Project.Status.values)
    default_branch = OrNull()
    phases = Strings()
    current_phase = OrNull()
    paused = serializers.BooleanField()
    review_unblocks = serializers.BooleanField()
    agent_review = serializers.BooleanField()
    footprints = serializers.BooleanField()
    repository_url = OrNull()
    created_at = Time()
    updated_at = Time()


class ProjectFields(BudgetFields):
    name = Name(max_length=MAX_TITLE, required=False)
    description = Prose(MAX_DESCRIPTION)
    lead = Name(required=False, allow_null=True, help_text="A member's name, or null.")
    default_branch = branch_field(allow_null=True)
    phases = Items(Name())
    review_unblocks = serializers.BooleanField(
        required=False, help_text="A blocker that is in review no longer blocks."
    )
    agent_review = serializers.BooleanField(
        required=False, help_text="An issue in review is a task for an agent other than its author."
    )
    footprints = serializers.BooleanField(
        required=False, help_text="Holders send paths and line numbers, to foresee conflicts."
    )
    repository_url = Link(
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="Its web page, for links to diffs.",
    )

    def validate_repository_url(self, url: str | None) -> str:
        parts = urlsplit(url or "")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise serializers.ValidationError(
                "Give the plain address, which every member will see."
            )
        return (url or "").rstrip("/").removesuffix(".git")

    def validate_default_branch(self, branch: str | None) -> str:
        return branch_name(branch or "")  # as results store theirs


class NewProject(ProjectFields):
    key = Name(help_text="A capital, then 1 to 9 capitals or digits. Fixed, and never reused.")
    name = Name(max_length=MAX_TITLE)


class ProjectEdit(InProject, ProjectFields):
    key = Name(required=False, help_text="Cannot be changed.")
    status = serializers.ChoiceField(Project.Status.values, required=False)
    paused = serializers.BooleanField(required=False, help_text="Keep its tasks out of the inbox.")


class ProjectQuery(Paged):
    status = serializers.ChoiceField(Project.Status.values, required=False)


@operation(
    "POST /projects",
    input=NewProject,
    output=ProjectReply,
    permission=require_builder,
    status=201,
)
def create_project(actor: Actor, arguments: Arguments) -> Project:
    """Create a project."""
    if not PROJECT_KEY.fullmatch(arguments["key"]):
        raise invalid("key", "Use a capital, then 1 to 9 capitals or digits, such as WEB.")
    return _shown(projects.create(actor, _columns(actor, arguments), timezone.now()))


@operation(
    "GET /projects", input=ProjectQuery, output=page_of(ProjectReply), permission=allow_everyone
)
def list_projects(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the projects."""
    rows = visible_projects(actor)
    if "status" in arguments:
        rows = rows.filter(status=arguments["status"])
    return page(rows.prefetch_related(*ProjectReply.related), arguments)


@operation(
    "GET /projects/{project}", input=InProject, output=ProjectReply, permission=allow_everyone
)
def get_project(actor: Actor, arguments: Arguments) -> Project:
    """Read a project, with the claim on it."""
    return _shown(find_project(actor, arguments["project"]))


@operation(
    "PATCH /projects/{project}",
    input=ProjectEdit,
    output=ProjectReply,
    permission=require_work_scope,
)
def update_project(actor: Actor, arguments: Arguments) -> Project:
    """Edit, pause, close or reopen a project. Closing it ends every hold inside it."""
    project = find_project(actor, arguments.pop("project"))
    lock_project(project, alone=bool(arguments.keys() & projects.STEER_THE_INBOX))
    check_manages(actor, project, "edit it")
    if arguments.pop("key", project.key) != project.key:
        raise invalid("key", "A project's key cannot be changed.")
    projects.update(actor, project, _columns(actor, arguments), timezone.now())
    return _shown(project)


@operation(
    "DELETE /projects/{project}", input=InProject, output=Deleted, permission=require_work_scope
)
def delete_project(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Delete a project and everything in it. Its key is never used again."""
    project = find_project(actor, arguments["project"])
    require_admin(actor)
    lock_project(project, alone=True)
    projects.delete(actor, project, timezone.now())
    return {"deleted": project.key}


def _columns(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    if lead := arguments.get("lead"):
        return {**arguments, "lead": find_member(actor, lead.removeprefix("user:"))}
    return arguments


def _shown(project: Project) -> Project:
    ProjectReply.preload([project])
    return project
