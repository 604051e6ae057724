from typing import Any

from django.utils import timezone

from operations.fields import Deleted, WithExtras
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal
from operations.transactions import pass_gate
from workspaces import log
from workspaces.actors import Actor, require_admin
from workspaces.models import LogEntry
from workspaces.webhooks import shapes
from workspaces.webhooks.events import EVENTS, NEEDS_A_PERSON, PING
from workspaces.webhooks.models import Delivery, Webhook, new_secret

MAX_WEBHOOKS = 20


@operation(
    "POST /webhooks",
    input=shapes.NewWebhook,
    output=shapes.WebhookWithSecretReply,
    permission=require_admin,
    status=201,
)
def create_webhook(actor: Actor, arguments: Arguments) -> WithExtras:
    """Send events to a URL: signed as Standard Webhooks, or shaped for Slack."""
    pass_gate("webhooks", actor.workspace.pk, alone=True)
    if actor.workspace.webhooks.count() >= MAX_WEBHOOKS:
        raise Refusal("conflict", f"A workspace has at most {MAX_WEBHOOKS} webhooks.")
    usual = NEEDS_A_PERSON if arguments.get("format") == Webhook.Format.SLACK else EVENTS
    events = " ".join(arguments.pop("events", usual))
    webhook = actor.workspace.webhooks.create(event_names=events, **arguments)
    _log(actor, "webhook.created", webhook)
    return WithExtras(webhook, new_secret=webhook.secret)


@operation(
    "GET /webhooks", input=Paged, output=page_of(shapes.WebhookReply), permission=require_admin
)
def list_webhooks(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the webhooks, without their secrets."""
    return page(actor.workspace.webhooks.all(), arguments)


@operation(
    "GET /webhooks/{webhook_id}",
    input=shapes.WebhookId,
    output=shapes.WebhookReply,
    permission=require_admin,
)
def get_webhook(actor: Actor, arguments: Arguments) -> Webhook:
    """Read a webhook."""
    return _find(actor, arguments["webhook_id"])


@operation(
    "PATCH /webhooks/{webhook_id}",
    input=shapes.WebhookEdit,
    output=shapes.WebhookWithSecretReply,
    permission=require_admin,
)
def update_webhook(actor: Actor, arguments: Arguments) -> WithExtras:
    """Change the given fields of a webhook. Deliveries still pending follow the change."""
    webhook = _find(actor, arguments.pop("webhook_id"), lock=True)
    if "events" in arguments:
        arguments["event_names"] = " ".join(arguments.pop("events"))
    if arguments.pop("rotate_secret", False):
        arguments["secret"] = new_secret()
    if changed := {name: new for name, new in arguments.items() if new != getattr(webhook, name)}:
        vars(webhook).update(changed)
        if "url" in changed:
            webhook.wait_until = None  # it was another receiver that asked
        webhook.save(update_fields=[*changed, "wait_until"])
        _log(actor, "webhook.changed", webhook, changed=sorted(changed))
    return WithExtras(webhook, new_secret=changed.get("secret", ""))


@operation(
    "DELETE /webhooks/{webhook_id}",
    input=shapes.WebhookId,
    output=Deleted,
    permission=require_admin,
)
def delete_webhook(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Delete a webhook and its deliveries."""
    webhook = _find(actor, arguments["webhook_id"], lock=True)
    entry = _log(actor, "webhook.deleted", webhook)
    webhook.delete()
    return {"deleted": entry.target}


@operation(
    "POST /webhooks/{webhook_id}/ping",
    input=shapes.WebhookId,
    output=shapes.DeliveryReply,
    permission=require_admin,
    status=201,
)
def ping_webhook(actor: Actor, arguments: Arguments) -> Delivery:
    """Queue a test event for a webhook."""
    webhook = _find_enabled(actor, arguments["webhook_id"])
    entry = _log(actor, "webhook.pinged", webhook)
    return webhook.deliveries.create(
        entry=entry, event=PING, created_at=entry.at, next_attempt_at=entry.at
    )


@operation(
    "GET /webhooks/{webhook_id}/deliveries",
    input=shapes.DeliveryQuery,
    output=page_of(shapes.DeliveryReply),
    permission=require_admin,
)
def list_deliveries(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List a webhook's deliveries of the last 30 days, newest first."""
    deliveries = _find(actor, arguments["webhook_id"]).deliveries.select_related("entry__workspace")
    if "state" in arguments:
        deliveries = deliveries.filter(state=arguments["state"])
    return page(deliveries, arguments, newest_first=True)


@operation(
    "POST /webhooks/{webhook_id}/deliveries/{delivery_id}/resend",
    input=shapes.DeliveryId,
    output=shapes.DeliveryReply,
    permission=require_admin,
)
def resend_delivery(actor: Actor, arguments: Arguments) -> Delivery:
    """Send a delivery again now, under the same webhook-id and with a fresh round of retries."""
    webhook, number = _find_enabled(actor, arguments["webhook_id"]), arguments["delivery_id"]
    found = webhook.deliveries.filter(pk=number)
    if not found.update(state=Delivery.State.PENDING, attempts=0, next_attempt_at=timezone.now()):
        raise Refusal("not_found", f"Webhook {webhook.pk} has no delivery {number}.")
    return found.get()


def _find(actor: Actor, number: int, *, lock: bool = False) -> Webhook:
    webhooks = actor.workspace.webhooks.filter(pk=number)
    webhook = (webhooks.select_for_update() if lock else webhooks).first()
    if webhook is None:
        raise Refusal("not_found", f"There is no webhook {number}.")
    return webhook


def _find_enabled(actor: Actor, number: int) -> Webhook:
    webhook = _find(actor, number, lock=True)
    if not webhook.enabled:
        raise Refusal("conflict", f"Webhook {number} is disabled.", next="Enable it first.")
    return webhook


def _log(actor: Actor, action: str, webhook: Webhook, **details: Any) -> LogEntry:
    target = f"webhook:{webhook.pk}"
    return log.record(actor, action, target, timezone.now(), host=webhook.host, **details)
