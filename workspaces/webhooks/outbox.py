"""Storing deliveries in the transaction that they describe. Nothing here talks to the broker."""

from django.utils import timezone

from operations.statements import Statement
from workspaces.models import LogEntry
from workspaces.webhooks.events import event_of

# Every grant and ending runs this, so it is one statement however many webhooks there are.
FAN_OUT = Statement.by_hand("""
    INSERT INTO webhooks_delivery
        (webhook_id, entry_id, event, created_at, next_attempt_at, state, attempts, error)
    SELECT id, %s, %s, %s, %s, 'pending', 0, ''
    FROM webhooks_webhook
    WHERE workspace_id = %s AND enabled AND ' ' || event_names || ' ' LIKE %s
""")


def enqueue(entry: LogEntry) -> None:
    if event := event_of(entry):
        now = timezone.now()
        FAN_OUT.count_changed(entry.pk, event, now, now, entry.workspace_id, f"% {event} %")
