import re
import secrets
from typing import Any

from django.urls import reverse
from django.utils import timezone
from rest_framework import serializers

from intake.models import GitHubConnection, GitHubDelivery
from operations.fields import Deleted, Name, OrNull, Time
from operations.operation import Arguments, operation
from operations.origin import absolute_url
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal
from tracker.api.common import InProject
from tracker.locks import enter_intake
from tracker.lookups import find_project
from tracker.models import Project
from workspaces import log
from workspaces.actors import Actor, require_admin

REPOSITORY = re.compile(r"(?:https?://[^/]+/|git@[^:]+:)?([\w.-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


class NewConnection(InProject):
    repository = Name(help_text="owner/name, or the repository's URL.")
    pool_label = Name(
        max_length=100,
        required=False,
        help_text="The label that puts an issue in the pool; `agent` unless given.",
    )
    new_secret = serializers.BooleanField(default=False, help_text="Replace the secret.")

    def validate_repository(self, given: str) -> str:
        if found := REPOSITORY.fullmatch(given):
            return found[1]
        raise serializers.ValidationError("Give the repository as owner/name.")


class DeliveryQuery(InProject, Paged):
    pass


class ConnectionReply(serializers.Serializer):
    project = serializers.CharField(source="project.key")
    repository = serializers.CharField()
    pool_label = serializers.CharField()
    webhook_url = serializers.SerializerMethodField(help_text="GitHub's Payload URL.")
    created_at = Time()

    def get_webhook_url(self, connection: GitHubConnection) -> str:
        return absolute_url(reverse("github-webhook", args=[connection.token]))


class ConnectionWithSecretReply(ConnectionReply):
    secret = serializers.CharField()


class GitHubDeliveryReply(serializers.Serializer):
    delivery_id = serializers.CharField()
    event = serializers.CharField()
    action = OrNull()
    outcome = serializers.ChoiceField(GitHubDelivery.Outcome.values)
    summary = serializers.CharField(help_text="What it did, or why it did nothing.")
    received_at = Time()


@operation(
    "POST /projects/{project}/github",
    input=NewConnection,
    output=ConnectionWithSecretReply,
    permission=require_admin,
)
def connect_github(actor: Actor, arguments: Arguments) -> GitHubConnection:
    """Make the project's webhook, and return the URL and secret to enter on GitHub.

    Calling it again keeps the URL. It keeps the secret too, unless the repository is another.
    """
    project = _locked_project(actor, arguments)
    now, repository = timezone.now(), arguments["repository"]
    connection = GitHubConnection.objects.filter(project=project).first() or GitHubConnection(
        project=project, token=secrets.token_urlsafe(24), created_at=now
    )
    is_new = arguments["new_secret"] or connection.repository.lower() != repository.lower()
    if is_new:
        connection.secret = secrets.token_hex(32)
    connection.repository = repository
    connection.pool_label = arguments.get("pool_label", connection.pool_label)
    connection.save()
    details = {"repository": repository, "pool_label": connection.pool_label, "new_secret": is_new}
    log.record(actor, "github.connected", project.key, now, **details)
    return connection


@operation(
    "GET /projects/{project}/github",
    input=InProject,
    output=ConnectionReply,
    permission=require_admin,
)
def get_github_connection(actor: Actor, arguments: Arguments) -> GitHubConnection:
    """Read which repository feeds the project."""
    return _connection(find_project(actor, arguments["project"]))


@operation(
    "DELETE /projects/{project}/github", input=InProject, output=Deleted, permission=require_admin
)
def disconnect_github(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Remove the project's webhook. The issues that it brought stay."""
    project = _locked_project(actor, arguments)
    connection = _connection(project)
    connection.delete()
    repository = connection.repository
    log.record(actor, "github.disconnected", project.key, timezone.now(), repository=repository)
    return {"deleted": repository}


@operation(
    "GET /projects/{project}/github/deliveries",
    input=DeliveryQuery,
    output=page_of(GitHubDeliveryReply),
    permission=require_admin,
)
def list_github_deliveries(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List what GitHub sent in the last 30 days and what each delivery did, newest first."""
    connection = _connection(find_project(actor, arguments["project"]))
    return page(connection.deliveries.all(), arguments, newest_first=True)


def _locked_project(actor: Actor, arguments: Arguments) -> Project:
    project = find_project(actor, arguments["project"])
    enter_intake(project)
    return project


def _connection(project: Project) -> GitHubConnection:
    if connection := GitHubConnection.objects.filter(project=project).first():
        return connection
    raise Refusal(
        "not_found", f"{project} is not connected to GitHub.", next="Call connect_github."
    )
