"""What an attempt's log and its usage share: a thread that sends them, and holds up no work."""

import threading
import time
from abc import ABC, abstractmethod
from typing import Self

from dibs.client import Client, types

REQUEST_SECONDS = 8
PATIENCE_SECONDS = 10
"""How long the end of the block waits for a server that takes nothing."""
PATIENCE_WHEN_INTERRUPTED = 2


class Reporter(ABC):
    """Sends for the length of a `with` block, and what is left at its end."""

    def __init__(self, client: Client, lease: types.Lease, interrupted: threading.Event) -> None:
        self._client = client.with_limits(timeout=REQUEST_SECONDS, retries=0)
        self._lease = lease.copy()
        self._interrupted = interrupted
        self._closing = threading.Event()
        self._given_up = threading.Event()
        self._progress_at = 0.0
        self._thread = threading.Thread(target=self._send_all, name="dibs-reporter", daemon=True)

    @abstractmethod
    def _send_all(self) -> None: ...

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        closed_at = self._progress_at = time.monotonic()
        self._closing.set()
        while self._thread.is_alive() and time.monotonic() < self._deadline(closed_at):
            self._thread.join(0.1)
        self._given_up.set()
        self._client.transport.abort()

    def _deadline(self, closed_at: float) -> float:
        if self._interrupted.is_set():
            return closed_at + PATIENCE_WHEN_INTERRUPTED
        return self._progress_at + PATIENCE_SECONDS
