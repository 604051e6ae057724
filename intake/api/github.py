import re
import secrets
from typing import Any
from urllib.parse import urlsplit

import httpx2
from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from rest_framework import serializers

from intake.github import connecting
from intake.github.identity import FULL_NAME
from intake.github.sync import turns
from intake.github.sync.transport import NOT_ENCRYPTED
from intake.models import GitHubConnection, GitHubDelivery, GitHubSync
from operations.fields import Deleted, Link, Name, OrNull, Text, Time
from operations.operation import Arguments, operation, typed
from operations.origin import absolute_url
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal
from tracker.api.common import InProject
from tracker.locks import enter_intake
from tracker.lookups import find_project
from tracker.models import Project
from workspaces import log
from workspaces.actors import Actor, require_admin
from workspaces.webhooks import addresses

REPOSITORY = re.compile(r"(?:https?://[^/]+/|git@[^:]+:)?(.+?)(?:\.git)?/?")


class NewConnection(InProject):
    repository = Name(help_text="owner/name, or the repository's URL.")
    pool_label = Name(
        max_length=100,
        required=False,
        help_text="The label that puts an issue in the pool; `agent` unless given.",
    )
    new_secret = serializers.BooleanField(default=False, help_text="Replace the webhook's secret.")
    token = Text(
        max_length=2_000,
        required=False,
        allow_null=True,
        help_text="With it Dibs polls GitHub. It is never shown again. null removes it.",
    )
    api_url = Link(
        required=False,
        help_text="For GitHub Enterprise: https://HOST/api/v3. A change needs the token too.",
    )
    write_back = serializers.BooleanField(
        required=False, help_text="Comment, open pull requests and close issues. Needs a token."
    )

    def validate_repository(self, given: str) -> str:
        found = REPOSITORY.fullmatch(given)
        if found and re.fullmatch(FULL_NAME, found[1], re.ASCII):
            return found[1]
        raise serializers.ValidationError("Give the repository as owner/name.")

    def validate_token(self, given: str | None) -> str:
        if given and not re.fullmatch(r"[!-~]+", given):
            raise serializers.ValidationError("Give the token alone, with no spaces or accents.")
        return given or ""

    def validate_api_url(self, given: str) -> str:
        try:
            addresses.check_url(given)
            url = str(httpx2.URL(given)).rstrip("/")
        except (addresses.BadDestination, httpx2.InvalidURL) as error:
            raise serializers.ValidationError(str(error)) from None
        if "?" in url or "#" in url or urlsplit(url).hostname == "github.com":
            raise serializers.ValidationError(
                "Give the API's address: https://api.github.com, or https://HOST/api/v3."
            )
        if url.startswith("http:") and not settings.DIBS_WEBHOOK_NETWORKS:
            raise serializers.ValidationError(NOT_ENCRYPTED)
        return url


class DeliveryQuery(InProject, Paged):
    pass


class SyncCountsReply(serializers.Serializer):
    issues_created = serializers.IntegerField(default=0)
    issues_updated = serializers.IntegerField(default=0)
    comments = serializers.IntegerField(default=0)
    pull_requests = serializers.IntegerField(default=0)
    reviews = serializers.IntegerField(default=0)
    checks = serializers.IntegerField(default=0)
    commits = serializers.IntegerField(default=0)
    writes = serializers.IntegerField(default=0, help_text="To GitHub.")


class SyncReply(serializers.Serializer):
    tried_at = Time(allow_null=True, help_text="When the last sync ended.")
    synced_at = Time(allow_null=True, help_text="When the last one that was not cut short ended.")
    did = SyncCountsReply(help_text="What the last sync changed.")
    limit_left = serializers.IntegerField(allow_null=True, help_text="Requests, in this hour.")
    limit_resets_at = Time(allow_null=True)
    wait_until = Time(allow_null=True, help_text="GitHub has asked for nothing before then.")
    problem = OrNull()
    needs_a_person = serializers.BooleanField()


class ConnectionReply(serializers.Serializer):
    project = serializers.CharField(source="project.key")
    repository = serializers.CharField()
    repository_id = serializers.IntegerField(allow_null=True, help_text="Once GitHub has said it.")
    pool_label = serializers.CharField()
    webhook_url = serializers.SerializerMethodField(help_text="GitHub's Payload URL.")
    api_url = serializers.CharField()
    has_token = serializers.BooleanField()
    write_back = serializers.BooleanField()
    sync = SyncReply(allow_null=True, help_text="Null without a token.")
    created_at = Time()

    def get_webhook_url(self, connection: GitHubConnection) -> str:
        return absolute_url(reverse("github-webhook", args=[connection.url_token]))


class ConnectionWithSecretReply(ConnectionReply):
    secret = serializers.CharField(help_text="The webhook's.")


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
    """Connect the project to a repository. With a token Dibs polls it, and needs no webhook.

    The reply has the URL and secret for a webhook. Calling it again keeps whatever is not given.
    """
    project, now = _locked_project(actor, arguments), timezone.now()
    connection = GitHubConnection.objects.filter(project=project).first() or GitHubConnection(
        project=project, url_token=secrets.token_urlsafe(24), created_at=now
    )
    connecting.save(actor, connection, typed(connecting.Settings, arguments), now)
    return _connection(project)


@operation(
    "GET /projects/{project}/github",
    input=InProject,
    output=ConnectionReply,
    permission=require_admin,
)
def get_github_connection(actor: Actor, arguments: Arguments) -> GitHubConnection:
    """Read which repository feeds the project, and how its last sync went."""
    return _connection(find_project(actor, arguments["project"]))


@operation(
    "POST /projects/{project}/github/sync",
    input=InProject,
    output=SyncReply,
    permission=require_admin,
    waits_outside=True,
)
def sync_github(actor: Actor, arguments: Arguments) -> GitHubSync:
    """Sync with GitHub now, and answer when that is done. Trouble with GitHub is in `problem`."""
    project = find_project(actor, arguments["project"])
    turns.run_now(_sync(project).pk)
    return _sync(project)


@operation(
    "DELETE /projects/{project}/github", input=InProject, output=Deleted, permission=require_admin
)
def disconnect_github(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Remove the project's webhook and token. The issues and comments that they brought stay."""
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


def _sync(project: Project) -> GitHubSync:
    if sync := GitHubSync.objects.filter(connection=_connection(project)).first():
        return sync
    raise Refusal(
        "conflict", f"{project} has no GitHub token.", next="Give connect_github a token."
    )
