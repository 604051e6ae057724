from django.utils import timezone
from rest_framework import serializers

from operations.fields import MAX_DESCRIPTION, MachineText, Name, OrNull, Time
from operations.operation import Arguments, operation
from tracker import feed
from tracker.api.common import InProject, branch_field, commit_field
from tracker.locks import enter_project
from tracker.lookups import find_project
from tracker.models import Commit, Deploy
from workspaces.actors import Actor, require_work_scope


class CommitReply(serializers.Serializer):
    project = serializers.CharField(source="project.key")
    sha = serializers.CharField()
    message = serializers.CharField()
    branch = OrNull()
    author = OrNull()
    at = Time()


class DeployReply(serializers.Serializer):
    project = serializers.CharField(source="project.key")
    sha = serializers.CharField()
    environment = serializers.CharField()
    at = Time()


class NewCommit(InProject):
    sha = commit_field()
    message = MachineText(MAX_DESCRIPTION)
    branch = branch_field()
    author = Name(required=False, allow_blank=True)


class NewDeploy(InProject):
    sha = commit_field()
    environment = Name()


@operation(
    "POST /projects/{project}/commits",
    input=NewCommit,
    output=CommitReply,
    permission=require_work_scope,
    status=201,
)
def record_commit(actor: Actor, arguments: Arguments) -> Commit:
    """Add a commit to the project's changes. The same SHA is recorded once."""
    project = find_project(actor, arguments.pop("project"))
    enter_project(project)
    return feed.add_commit(actor, project, timezone.now(), **arguments)


@operation(
    "POST /projects/{project}/deploys",
    input=NewDeploy,
    output=DeployReply,
    permission=require_work_scope,
    status=201,
)
def record_deploy(actor: Actor, arguments: Arguments) -> Deploy:
    """Add a deploy to the project's changes."""
    project = find_project(actor, arguments.pop("project"))
    enter_project(project)
    return feed.add_deploy(actor, project, timezone.now(), **arguments)
