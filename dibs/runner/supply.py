"""Getting tasks for a runner's agents from the server, one at a time."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dibs.client import Client, DibsError, Refused, types
from dibs.client.errors import is_overtaken, is_passing
from dibs.commands.leases import LONGEST_WAIT
from dibs.plugin.holder import Holder
from dibs.plugin.session import Session

LIMITS = ("over_budget", "too_many_leases")
ANSWER_SECONDS = 2


def is_worth_waiting_out(error: DibsError) -> bool:
    return is_passing(error) or error.code in LIMITS


class Supply:
    def __init__(self, client: Client, filters: Mapping[str, Any]) -> None:
        self._client = client.with_limits(timeout=30, retries=3)
        self._filters = filters
        self._is_waiting = False
        # Claim-next does not offer a session what it has just released, so these go by name.
        self._deferred: dict[str, None] = {}

    def next_for(self, session: Session, *, wait: bool) -> types.Grant | None:
        """Other tasks come before a deferred one, in case it is the one that cannot be run."""
        holder = Holder(self._client, session)
        self._is_waiting = wait and not self._deferred
        waiting = {"wait_seconds": LONGEST_WAIT} if self._is_waiting else {}
        grant = holder.call("claim_next_task", {**self._filters, **waiting})
        while not grant["lease"] and self._deferred:
            task_id = next(iter(self._deferred))
            grant = self._take(holder, task_id) or grant
            del self._deferred[task_id]
        if not grant["lease"]:
            return None
        self._deferred.pop(grant["lease"]["task_id"], None)
        return grant

    def defer(self, task_id: str) -> None:
        self._deferred[task_id] = None

    def give_back(self, session: Session, lease: types.Lease) -> None:
        """For a grant that came too late to be started."""
        release = {"task_id": lease["task_id"], "action": "release"}
        with suppress(DibsError), self._client.with_limits(timeout=5, retries=1) as client:
            Holder(client, session).call("update_task_lease", release)
        self.defer(lease["task_id"])

    def hang_up(self) -> None:
        """From another thread. A grant that is on its way is let through, to be given back."""
        time.sleep(0 if self._is_waiting else ANSWER_SECONDS)
        self._client.transport.abort()

    def _take(self, holder: Holder, task_id: str) -> types.Grant | None:
        arguments = {"task_id": task_id, "ttl_seconds": self._filters.get("ttl_seconds")}
        try:
            return holder.call("claim_task", arguments)
        except Refused as refusal:
            if is_worth_waiting_out(refusal) or not is_overtaken(refusal):
                raise
        return None
