"""Storing deliveries in the transaction that they describe. Nothing here talks to the broker."""

from django.utils import timezone

from operations import sql
from workspaces.models import LogEntry
from workspaces.webhooks.events import event_of

# Every grant and ending runs this, so it is one statement however many webhooks there are.
FAN_OUT = """
    INSERT INTO webhooks_delivery
        (webhook_id, entry_id, event, created_at, next_attempt_at, state, attempts, error)
    SELECT id, %(entry)s, %(event)s, %(now)s, %(now)s, 'pending', 0, ''
    FROM webhooks_webhook
    WHERE workspace_id = %(workspace)s AND enabled AND ' ' || event_names || ' ' LIKE %(named)s
"""


def enqueue(entry: LogEntry) -> None:
    if event := event_of(entry):
        about = {"entry": entry.pk, "workspace": entry.workspace_id, "event": event}
        sql.execute(FAN_OUT, **about, named=f"% {event} %", now=timezone.now())
