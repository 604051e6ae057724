"""A lease that renews itself for as long as a `with` block runs."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

from dibs.client.errors import DibsError, Refused

if TYPE_CHECKING:
    from dibs.client import types
    from dibs.client.api import Client

# A heartbeat is also how a holder learns of a revocation, so long leases beat oftener than needed.
LONGEST_INTERVAL = 15


def heartbeat_interval(ttl_seconds: float) -> float:
    return min(ttl_seconds / 3, LONGEST_INTERVAL)


def ends_hold(error: DibsError) -> bool:
    """Whether an error means that the hold is gone, and not merely that this call failed."""
    return isinstance(error, Refused) and error.status in (401, 403, 404, 409)


class HeldLease:
    """Heartbeats in the background until the block ends.

    Call `complete` when the work is done. A block that ends without it releases the task, as
    failed if it raised. When the lease is lost, `lost` is set and `check` raises.
    """

    def __init__(self, client: Client, grant: types.Grant) -> None:
        self.task = grant["task"]
        self.lease = grant["lease"]
        self.lost = threading.Event()
        self.error: DibsError | None = None
        self._client = client
        self._ended = False
        self._stop = threading.Event()

    def __enter__(self) -> HeldLease:
        threading.Thread(target=self._beat, name="dibs-heartbeat", daemon=True).start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop.set()
        if self._ended or self.lost.is_set():
            return
        # If this fails the lease expires by itself, and the block's own error matters more.
        with suppress(DibsError):
            if isinstance(error, Exception):
                self.release(failed=True, note=_as_note(error))
            else:
                self.release()

    def check(self) -> None:
        """Raise if the lease is lost. Call it between steps of long work."""
        if self.error:
            raise self.error

    def complete(self, **handoff: Unpack[types.Handoff]) -> types.LeaseReply:
        return self._end("complete", **handoff)

    def release(self, **update: Unpack[types.LeaseUpdate]) -> types.LeaseReply:
        return self._end("release", **update)

    def _end(
        self, action: types.LeaseAction, **update: Unpack[types.LeaseUpdate]
    ) -> types.LeaseReply:
        reply = self._client.update_task_lease(self.lease, action, **update)
        self._ended = True
        self._stop.set()
        self.lease = reply["lease"]
        return reply

    def _beat(self) -> None:
        ttl = self.lease["ttl_seconds"]
        interval = heartbeat_interval(ttl)
        deadline = time.monotonic() + ttl
        with self._client.with_limits(timeout=interval, retries=0) as client:
            while not self._stop.wait(min(interval, max(deadline - time.monotonic(), 0))):
                sent_at = time.monotonic()
                try:
                    reply = client.update_task_lease(self.lease, "heartbeat")
                except DibsError as error:
                    # An outage is survived for as long as the lease itself would survive it.
                    if ends_hold(error) or time.monotonic() >= deadline:
                        self._lose(error)
                        return
                else:
                    if reply["lease"]["state"] != "held":  # A finishing call completed it.
                        return
                    deadline = sent_at + ttl

    def _lose(self, error: DibsError) -> None:
        if not self._stop.is_set():
            self.error = error
            self.lost.set()


def _as_note(error: Exception) -> str:
    text = f"{type(error).__name__}: {error}"[:1000]
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)
