from typing import Any

from django.utils import timezone
from rest_framework import serializers

from operations.fields import MAX_DESCRIPTION, MAX_INTEGER, Deleted, Input, Name, Prose, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal
from tracker import features, history
from tracker.api.common import InProject
from tracker.locks import enter_project, lock_project
from tracker.lookups import find_project
from tracker.models import Feature
from workspaces.actors import Actor, allow_everyone, require_work_scope


class FeatureReply(serializers.Serializer):
    id = serializers.IntegerField()
    project = serializers.CharField(source="project.key")
    name = serializers.CharField()
    description = serializers.CharField()
    created_at = Time()


class FeatureId(Input):
    feature_id = serializers.IntegerField(min_value=1, max_value=MAX_INTEGER)


class NewFeature(InProject):
    name = Name()
    description = Prose(MAX_DESCRIPTION)


class FeatureEdit(FeatureId):
    name = Name(required=False)
    description = Prose(MAX_DESCRIPTION)


class FeatureQuery(InProject, Paged):
    pass


@operation(
    "POST /projects/{project}/features",
    input=NewFeature,
    output=FeatureReply,
    permission=require_work_scope,
    status=201,
)
def create_feature(actor: Actor, arguments: Arguments) -> Feature:
    """Create a feature, or return the project's feature of that name, in any case."""
    project = find_project(actor, arguments.pop("project"))
    enter_project(project)
    name = arguments["name"]
    return features.named(project, [name], arguments.get("description", ""))[name]


@operation(
    "GET /projects/{project}/features",
    input=FeatureQuery,
    output=page_of(FeatureReply),
    permission=allow_everyone,
)
def list_features(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List a project's features."""
    return page(find_project(actor, arguments["project"]).features.all(), arguments)


@operation(
    "GET /features/{feature_id}", input=FeatureId, output=FeatureReply, permission=allow_everyone
)
def get_feature(actor: Actor, arguments: Arguments) -> Feature:
    """Read a feature."""
    return _find(actor, arguments["feature_id"])


@operation(
    "PATCH /features/{feature_id}",
    input=FeatureEdit,
    output=FeatureReply,
    permission=require_work_scope,
)
def update_feature(actor: Actor, arguments: Arguments) -> Feature:
    """Rename or describe a feature."""
    feature = _locked(actor, arguments.pop("feature_id"))
    name = arguments.get("name", feature.name)
    if features.found(feature.project, [name]).get(name, feature) != feature:
        message = "The project already has a feature of that name."
        raise Refusal("conflict", message, errors={"name": [message]})
    Feature.objects.filter(pk=feature.pk).update(**arguments)
    return _find(actor, feature.pk)


@operation(
    "DELETE /features/{feature_id}", input=FeatureId, output=Deleted, permission=require_work_scope
)
def delete_feature(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Delete a feature. Its issues and cases stay."""
    feature = _locked(actor, arguments["feature_id"])
    history.record_lost_feature(actor, feature, timezone.now())
    feature.delete()
    return {"deleted": feature.name}


def _find(actor: Actor, number: int) -> Feature:
    rows = Feature.objects.filter(project__workspace=actor.workspace, pk=number)
    feature = rows.select_related("project").first()
    if feature is None:
        raise Refusal("not_found", f"There is no feature {number}.")
    actor.check_project(feature.project.key)
    return feature


def _locked(actor: Actor, number: int) -> Feature:
    # Any write in the project may be naming this feature.
    lock_project(_find(actor, number).project, alone=True)
    return _find(actor, number)
