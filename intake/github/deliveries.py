"""Takes each delivery once, and records what it did."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from intake.github import code_events, issue_events, merges
from intake.github.event import Effect, Event, ignored
from intake.models import GitHubConnection, GitHubDelivery
from intake.readers.problems import quoted
from intake.readers.text import shorten
from operations.refusal import Refusal
from tracker.locks import enter_intake
from workspaces.actors import Actor

# GitHub redelivers for three days, and for seven on Enterprise Server.
KEPT_FOR = timedelta(days=30)
HANDLERS = {
    "issues": issue_events.issue_changed,
    "pull_request": merges.pull_request_changed,
    "push": code_events.pushed,
    "deployment_status": code_events.deployment_changed,
}


def receive(
    connection: GitHubConnection, delivery_id: str, name: str, payload: dict[str, Any]
) -> tuple[GitHubDelivery, bool]:
    """The delivery, and whether this is its first time. Call it inside a transaction."""
    project = connection.project
    enter_intake(project)
    if not GitHubConnection.objects.filter(pk=connection.pk, secret=connection.secret).exists():
        raise Refusal("not_found", "This webhook has just been changed or removed.")
    if earlier := connection.deliveries.filter(delivery_id=delivery_id).first():
        return earlier, False
    now = timezone.now()
    connection.deliveries.filter(received_at__lt=now - KEPT_FOR).delete()
    event = Event(connection, Actor.server(project.workspace, "github"), payload, now)
    effect = _apply(name, event)
    delivery = connection.deliveries.create(
        delivery_id=delivery_id,
        event=name,
        action=event.line("action", most=100),
        subject=effect.subject,
        outcome=effect.outcome,
        summary=shorten(effect.summary, 500),
        received_at=now,
    )
    return delivery, True


def _apply(name: str, event: Event) -> Effect:
    repository = event.line("repository", "full_name")
    if repository and repository.lower() != event.connection.repository.lower():
        return ignored(f"It is from {quoted(repository)}, not {event.connection.repository}.")
    if name == "ping":
        return Effect("GitHub can reach this server.")
    if name not in HANDLERS:
        return ignored("Dibs has no use for this event.")
    return HANDLERS[name](event) if repository else ignored("It names no repository.")
