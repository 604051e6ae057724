"""Logs: append-only, and written in the transaction that they describe."""

from datetime import datetime
from typing import Any

from operations.building import new_row
from operations.fields import stamp
from operations.prepared import insert
from workspaces.actors import Actor
from workspaces.models import LogEntry
from workspaces.signals import logged

SUBJECTS = {
    "lease": "Leases",
    "claim": "Claims",
    "task": "Tasks",
    "issue": "Issues",
    "case": "Test cases",
    "project": "Projects",
    "agent": "Agents",
    "key": "Keys",
    "member": "Members",
    "invitation": "Invitations",
    "settings": "Settings",
    "github": "GitHub",
    "webhook": "Webhooks",
}
"""The first words of actions, to filter by."""


def record(actor: Actor, action: str, target: str, at: datetime, /, **details: Any) -> LogEntry:
    entry = new_row(
        LogEntry,
        workspace=actor.workspace,
        at=at,
        action=action,
        actor=actor.name,
        target=target,
        details={
            name: stamp(value) if isinstance(value, datetime) else value
            for name, value in details.items()
            if value != ""
        },
    )
    logged.send(None, entry=insert(entry))
    return entry
