"""Logs: append-only, and written in the transaction that they describe."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from operations import sql
from operations.bulk import FEWEST_WORTH_IT, insert_rows, unsaved
from operations.fields import stamp
from workspaces.actors import Actor
from workspaces.models import LogEntry
from workspaces.webhooks import outbox
from workspaces.webhooks.events import event_of
from workspaces.webhooks.models import Webhook

SUBJECTS = {
    "lease": "Leases",
    "claim": "Claims",
    "task": "Tasks",
    "issue": "Issues",
    "landing": "The merge queue",
    "case": "Test cases",
    "comment": "Comments",
    "project": "Projects",
    "agent": "Agents",
    "runner": "Runners",
    "budget": "Spent budgets",
    "key": "Keys",
    "member": "Members",
    "invitation": "Invitations",
    "settings": "Settings",
    "github": "GitHub",
    "webhook": "Webhooks",
}
"""The first words of actions, to filter by."""

# Asking in the same statement saves every grant and ending a round trip.
WRITE = """
    INSERT INTO workspaces_logentry (workspace_id, at, action, actor, target, details)
    VALUES (%(workspace_id)s, %(at)s, %(action)s, %(actor)s, %(target)s, %(details)s)
    RETURNING id, EXISTS (SELECT 1 FROM webhooks_webhook WHERE workspace_id = %(workspace_id)s)
"""


def record(actor: Actor, action: str, target: str, at: datetime, /, **details: Any) -> LogEntry:
    columns = {"workspace_id": actor.workspace.pk, "at": at, "action": action}
    columns |= {"actor": actor.name, "target": target, "details": _stored(details)}
    ((pk, has_webhooks),) = sql.fetch(WRITE, **columns)
    entry = LogEntry(pk=pk, **columns)
    if has_webhooks:
        outbox.enqueue(entry)
    return entry


def record_each(actor: Actor, action: str, details: Mapping[str, Any], at: datetime) -> None:
    """`record` for many targets, with each one's details."""
    if len(details) < FEWEST_WORTH_IT:
        for target, each in details.items():
            record(actor, action, target, at, **each)
        return
    alike = {"workspace_id": actor.workspace.pk, "at": at, "action": action, "actor": actor.name}
    entries = [
        unsaved(LogEntry, alike | {"target": target, "details": _stored(each)})
        for target, each in details.items()
    ]
    insert_rows(entries)
    events = [entry for entry in entries if event_of(entry)]
    if events and Webhook.objects.filter(workspace=actor.workspace).exists():
        for entry in events:
            outbox.enqueue(entry)


def _stored(details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: stamp(value) if isinstance(value, datetime) else value
        for name, value in details.items()
        if value != ""
    }
