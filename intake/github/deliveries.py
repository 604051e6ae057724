"""Takes each delivery once, and records what it did."""

from django.utils import timezone

from intake.github import code_events, identity, issue_events, issues
from intake.github.arrival import Item
from intake.github.event import Effect, Event, ignored
from intake.models import GitHubConnection, GitHubDelivery, GitHubSync
from intake.readers.problems import quoted
from intake.readers.text import shorten
from operations.refusal import Refusal
from tracker.locks import enter_intake

Outcome = GitHubDelivery.Outcome

REFUSALS_KEPT = 20
WRONG_SECRET = "Its signature does not match. Give the webhook on GitHub this project's secret."
HANDLERS = {
    "issues": issue_events.issue_changed,
    "issue_dependencies": issue_events.dependency_changed,
    "sub_issues": issue_events.family_changed,
    "issue_comment": issue_events.comment_changed,
    "pull_request": code_events.pull_request_changed,
    "pull_request_review": code_events.review_submitted,
    "status": code_events.status_changed,
    "check_run": code_events.check_run_changed,
    "push": code_events.pushed,
    "deployment_status": code_events.deployment_changed,
}


def receive(
    signed_for: GitHubConnection, delivery_id: str, name: str, payload: Item
) -> tuple[GitHubDelivery, bool]:
    """The delivery, and whether it is new. Call it inside a transaction.

    One that had no effect is tried again, since what was in its way may have been put right.
    """
    connection, now = _locked(signed_for), timezone.now()
    earlier = connection.deliveries.filter(delivery_id=delivery_id).first()
    if earlier and (earlier.outcome == Outcome.APPLIED or earlier.subject):
        return earlier, False
    event = Event(connection, now, payload)
    effect = _apply(name, event)
    if earlier and earlier.outcome == effect.outcome:
        return earlier, False
    if effect.outcome == Outcome.APPLIED:
        GitHubSync.objects.filter(connection=connection, failures=0).update(next_at=now)
    return _record(event, delivery_id, name, effect), True


def note_refusal(signed_for: GitHubConnection, delivery_id: str, name: str) -> None:
    """Only the last few are kept, since whoever knows the URL can cause one."""
    connection = _locked(signed_for)
    known = connection.deliveries.filter(delivery_id=delivery_id).exclude(outcome=Outcome.REFUSED)
    if not known.exists():
        effect = Effect(WRONG_SECRET, outcome=Outcome.REFUSED)
        _record(Event(connection, timezone.now(), {}), delivery_id, name, effect)
        refused = connection.deliveries.filter(outcome=Outcome.REFUSED)
        older = refused.order_by("-pk").values_list("pk", flat=True)[REFUSALS_KEPT:]
        refused.filter(pk__in=list(older)).delete()


def _locked(signed_for: GitHubConnection) -> GitHubConnection:
    enter_intake(signed_for.project)
    found = GitHubConnection.objects.filter(pk=signed_for.pk, secret=signed_for.secret).first()
    if found is None:
        raise Refusal("not_found", "This webhook has just been changed or removed.")
    found.project = signed_for.project
    return found


def _record(event: Event, delivery_id: str, name: str, effect: Effect) -> GitHubDelivery:
    deliveries = event.connection.deliveries
    deliveries.filter(delivery_id=delivery_id).delete()
    return deliveries.create(
        delivery_id=delivery_id,
        event=name,
        action=event.line("action", most=100),
        subject=effect.subject,
        outcome=effect.outcome,
        summary=shorten(effect.summary, 500),
        received_at=event.now,
    )


def _apply(name: str, event: Event) -> Effect:
    connection, sender = event.connection, event.line("repository", "full_name")
    connected, repository = connection.repository, event.item("repository")
    is_renaming = name == "repository"
    if sender and not identity.recognise(
        event, repository, is_current=is_renaming, was=_former_name(event)
    ):
        if sender.lower() in connection.known_names:
            return ignored("Another repository has this name now. To follow it, connect anew.")
        return ignored(f"It is from {quoted(sender)}, not {connected}.")
    if name == "ping":
        return Effect("GitHub can reach this server.")
    if is_renaming and connection.repository != connected:
        return Effect(f"The repository is called {connection.repository} now.")
    if name not in HANDLERS:
        return ignored("Dibs has no use for this event.")
    return HANDLERS[name](event) if sender else ignored("It names no repository.")


def _former_name(event: Event) -> str:
    """For a connection that has not learnt its repository's id yet: what shows a renaming."""
    connection = event.connection
    owner, _, name = event.line("repository", "full_name").partition("/")
    if connection.is_identified or f"{owner}/{name}".lower() in connection.known_names:
        return ""
    old_owner = event.line("changes", "owner", "from", "user", "login") or event.line(
        "changes", "owner", "from", "organization", "login"
    )
    if (old_name := event.line("changes", "repository", "name", "from")) or old_owner:
        return f"{old_owner or owner}/{old_name or name}"
    remote = issues.read(connection, event.item("issue"))
    if remote is None or not event.line("repository", "id"):
        return ""
    stored_under = identity.names_stored_under(connection, {remote.number: remote.record}, but=[])
    return connection.repository if connection.repository.lower() in stored_under else ""
