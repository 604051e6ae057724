from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from operations.fields import (
    MAX_DESCRIPTION,
    MAX_INTEGER,
    Deleted,
    Input,
    Items,
    Name,
    Prose,
    Ref,
    Strings,
    Time,
)
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal, about
from tracker.locks import enter_project
from tracker.lookups import find_project
from tracker.models import Initiative, InitiativeStep
from tracker.permissions import require_builder
from workspaces.actors import Actor


class InitiativeReply(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    description = serializers.CharField()
    projects = Strings(source="project_keys")
    created_at = Time()


class InitiativeId(Input):
    initiative_id = serializers.IntegerField(min_value=1, max_value=MAX_INTEGER)


class NewInitiative(Input):
    name = Name()
    description = Prose(MAX_DESCRIPTION)
    projects = Items(Ref(), help_text="Project keys, in order.")


class InitiativeEdit(InitiativeId, NewInitiative):
    name = Name(required=False)


def require_all_projects(actor: Actor) -> None:
    actor.check_project("")


@operation(
    "POST /initiatives",
    input=NewInitiative,
    output=InitiativeReply,
    permission=require_builder,
    status=201,
)
def create_initiative(actor: Actor, arguments: Arguments) -> Initiative:
    """Create an initiative: a named, ordered group of projects."""
    keys = arguments.pop("projects", [])
    initiative = actor.workspace.initiatives.create(**arguments)
    _set_projects(actor, initiative, keys)
    return _find(_initiatives(actor), initiative.pk)


@operation(
    "GET /initiatives",
    input=Paged,
    output=page_of(InitiativeReply),
    permission=require_all_projects,
)
def list_initiatives(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the initiatives."""
    return page(_initiatives(actor), arguments)


@operation(
    "GET /initiatives/{initiative_id}",
    input=InitiativeId,
    output=InitiativeReply,
    permission=require_all_projects,
)
def get_initiative(actor: Actor, arguments: Arguments) -> Initiative:
    """Read an initiative."""
    return _find(_initiatives(actor), arguments["initiative_id"])


@operation(
    "PATCH /initiatives/{initiative_id}",
    input=InitiativeEdit,
    output=InitiativeReply,
    permission=require_builder,
)
def update_initiative(actor: Actor, arguments: Arguments) -> Initiative:
    """Change the given fields of an initiative."""
    number = arguments.pop("initiative_id")
    initiative = _find(actor.workspace.initiatives.select_for_update(), number)
    if "projects" in arguments:
        _set_projects(actor, initiative, arguments.pop("projects"))
    Initiative.objects.filter(pk=number).update(**arguments)
    return _find(_initiatives(actor), number)


@operation(
    "DELETE /initiatives/{initiative_id}",
    input=InitiativeId,
    output=Deleted,
    permission=require_builder,
)
def delete_initiative(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Delete an initiative. Its projects stay."""
    initiative = _find(actor.workspace.initiatives.select_for_update(), arguments["initiative_id"])
    initiative.delete()
    return {"deleted": initiative.name}


def _initiatives(actor: Actor) -> QuerySet[Initiative]:
    return actor.workspace.initiatives.prefetch_related("steps__project")


def _find(initiatives: QuerySet[Initiative], number: int) -> Initiative:
    initiative = initiatives.filter(pk=number).first()
    if initiative is None:
        raise Refusal("not_found", f"There is no initiative {number}.")
    return initiative


def _set_projects(actor: Actor, initiative: Initiative, keys: list[str]) -> None:
    with about("projects"):
        projects = [find_project(actor, key) for key in keys]
    for project in projects:
        enter_project(project)
    initiative.steps.all().delete()
    InitiativeStep.objects.bulk_create(
        InitiativeStep(initiative=initiative, project=project, position=position)
        for position, project in enumerate(projects)
    )
