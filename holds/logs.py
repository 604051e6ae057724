"""A hold's steps in the Logs."""

from datetime import datetime
from typing import Any

from holds.models import Hold
from workspaces import log
from workspaces.actors import Actor


def record(actor: Actor, hold: Hold, step: str, at: datetime, **details: Any) -> None:
    which = {"generation": hold.generation} if hold.is_lease else {"claim_id": hold.pk}
    who = {"agent": hold.agent.name, "session_id": hold.session_id, "client": hold.client}
    log.record(actor, f"{hold.kind}.{step}", hold.target, at, **which, **who, **details)
