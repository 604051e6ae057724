"""Heartbeats tell the server which branch the work is on, unless the holder has named one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from dibs.client.errors import Refused

if TYPE_CHECKING:
    from dibs.client import types
    from dibs.client.api import Client
    from dibs.plugin.session import Session


class BranchReports:
    """For one lease. `current` gives the branch that the work is on, or None to say nothing."""

    def __init__(self, current: Callable[[], str | None], sent: str | None = None) -> None:
        self.current = current
        self.sent = sent

    def send(self, client: Client, lease: types.Lease) -> None:
        """Given a heartbeat's reply, since only that shows a branch that was named elsewhere.

        It is a call of its own, so a name that is refused costs no renewal.
        """
        branch, recorded = self.current(), lease["branch"]
        if branch and recorded in (None, self.sent, branch):
            if branch != recorded:
                with suppress(Refused):
                    client.update_task_lease(lease, "heartbeat", branch=branch)
            self.sent = branch


def branch_of(session: Session, task_id: str) -> str | None:
    """Where a session works, unless one of its own calls has named a branch for the task."""
    is_named = session.read()["leases"].get(task_id, {}).get("branch_named")
    return None if is_named else session.workplace().branch()
