"""A lease that renews itself for as long as a `with` block runs."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Unpack

from dibs.client.errors import DibsError, Refused
from dibs.client.redaction import known_secrets, redact
from dibs.client.resuming import through_outage
from dibs.plugin.checkout import Checkout

if TYPE_CHECKING:
    from dibs.client import types
    from dibs.client.api import Client

# A heartbeat is also how a holder learns of a revocation, so long leases beat oftener than needed.
LONGEST_INTERVAL = 15
# How soon a change of branch, or the end of the machine's sleep, is noticed.
TICK_SECONDS = 0.5
PATIENCE_SECONDS = 2 * 3600
NOTE_CHARACTERS = 1000


def heartbeat_interval(ttl_seconds: float) -> float:
    return min(ttl_seconds / 3, LONGEST_INTERVAL)


def ends_hold(error: DibsError) -> bool:
    """Whether an error means that the hold is gone, and not merely that this call failed."""
    return isinstance(error, Refused) and error.status in (401, 403, 404, 409)


def report_branch(client: Client, lease: types.Lease, branch: str | None) -> None:
    """Given a heartbeat's reply. It is a call of its own, so a refused name costs no renewal."""
    if branch and branch != lease["branch"]:
        with suppress(Refused):
            client.update_task_lease(lease, "heartbeat", branch=branch)


class HeldLease:
    """Heartbeats in the background until the block ends, through outages and past an expiry.

    Call `complete` when the work is done. A block that ends without it releases the task, as
    failed if it raised. When the lease is lost, `lost` is set and `check` raises.
    """

    def __init__(
        self, client: Client, grant: types.Grant, branch: Callable[[], str | None] | None = None
    ) -> None:
        """`branch` tells heartbeats where the work is: by default, on this checkout's branch."""
        self.task = grant["task"]
        self.lease = grant["lease"]
        self.lost = threading.Event()
        self.error: DibsError | None = None
        self.patience: float = PATIENCE_SECONDS
        """For how many seconds a call that ends the lease waits for a server that is away."""
        self._kept: deque[types.Message] = deque()
        self.on_messages: Callable[[list[types.Message]], object] = self._kept.extend
        """Is given each message once, on the heartbeats' thread."""
        self._known: set[int] = set()
        self._heard: list[int] = []
        self._hearing = threading.Lock()
        self._client = client
        self._checkout = None if branch else Checkout()
        self._current_branch = branch or Checkout().branch
        self._sent_branch: str | None = None
        self._named_branch: str | None = None
        # The wall clock, because the monotonic one stands still while the machine sleeps.
        self._started_at = self._renewed_at = time.time()
        self._ended = False
        self._stop = threading.Event()

    def __enter__(self) -> HeldLease:
        self._client.held[self.lease["task_id"]] = self
        threading.Thread(target=self._beat, name="dibs-heartbeat", daemon=True).start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop.set()
        self._client.held.pop(self.lease["task_id"], None)
        if self._ended or self.lost.is_set():
            return
        # If this fails the lease expires by itself, and the block's own error matters more.
        self.patience = 0
        with suppress(DibsError):
            if isinstance(error, Exception):
                self.release(failed=True, note=self._as_note(error))
            else:
                self.release()

    @property
    def is_overdue(self) -> bool:
        """Whether it has gone unrenewed for so long that another may hold the task."""
        return time.time() - self._renewed_at >= self.lease["ttl_seconds"]

    def check(self) -> None:
        """Raise if the lease is lost. Call it between steps of long work."""
        if self.error:
            raise self.error

    def take_messages(self) -> list[types.Message]:
        """The comments and edits that heartbeats have brought since the last call."""
        return [self._kept.popleft() for _ in range(len(self._kept))]

    def renew(self) -> None:
        """Heartbeat at once. If the lease turns out to be lost, `lost` is set."""
        with self._quick_client(self._client.transport.retries) as client:
            self._renew(client)

    def complete(self, **handoff: Unpack[types.Handoff]) -> types.LeaseReply:
        if self._checkout and "commit" not in handoff:
            branch = handoff.get("branch") or self._named_branch
            handoff["commit"] = self._checkout.finished_commit(branch, self._started_at)
        return self._end("complete", **handoff)

    def release(self, **update: Unpack[types.LeaseUpdate]) -> types.LeaseReply:
        return self._end("release", **update)

    def end_with(self, call: Callable[[], Any]) -> Any:
        """Make a call that ends the lease, waiting for the server if it is away."""
        deadline = time.monotonic() + self.patience
        reply = through_outage(call, lambda: time.monotonic() >= deadline)
        self._ended = True
        self._stop.set()
        return reply

    def _end(
        self, action: types.LeaseAction, **update: Unpack[types.LeaseUpdate]
    ) -> types.LeaseReply:
        update.setdefault("heard", self._heard)
        reply = self.end_with(lambda: self._client.update_task_lease(self.lease, action, **update))
        self._hear(reply)
        self.lease = reply["lease"]
        return reply

    def _beat(self) -> None:
        interval = heartbeat_interval(self.lease["ttl_seconds"])
        tried_at, branch_seen = time.time(), self._sent_branch
        with self._quick_client(retries=0) as client:
            while not self._stop.wait(min(interval, TICK_SECONDS)) and not self.lost.is_set():
                branch = self._current_branch()
                if branch != branch_seen or abs(time.time() - tried_at) >= interval:
                    tried_at, branch_seen = time.time(), branch
                    with suppress(DibsError):
                        self._renew(client)

    def _quick_client(self, retries: int) -> Client:
        timeout = max(heartbeat_interval(self.lease["ttl_seconds"]), 1)
        return self._client.with_limits(timeout=timeout, retries=retries)

    def _renew(self, client: Client) -> None:
        sent_at = time.time()
        try:
            reply = client.update_task_lease(self.lease, "heartbeat", heard=self._heard)
        except DibsError as error:
            if not ends_hold(error):
                raise
            if not self._stop.is_set():
                self.error = error
                self.lost.set()
            return
        self._renewed_at = sent_at
        lease = reply["lease"]
        self.lease["generation"] = lease["generation"]
        # Only a reply shows a branch that was named elsewhere, and such a one is left as it is.
        self._named_branch = None if lease["branch"] == self._sent_branch else lease["branch"]
        if (branch := self._current_branch()) and self._named_branch in (None, branch):
            report_branch(client, lease, branch)
            self._sent_branch = branch
        if self._hear(reply) and reply["more_messages"]:
            self._renew(client)

    def _hear(self, reply: types.Messages) -> bool:
        """Whether any was new. What cannot be stored is not acknowledged, and so comes again."""
        messages = reply.get("messages", [])
        with self._hearing, suppress(OSError):
            if new := [each for each in messages if each["id"] not in self._known]:
                self.on_messages(new)
            self._heard = [each["id"] for each in messages]
            self._known.update(self._heard)
            return bool(new)
        return False

    def _as_note(self, error: Exception) -> str:
        text = redact(f"{type(error).__name__}: {error}", known_secrets(self._client.login.key))
        return text[:NOTE_CHARACTERS]
