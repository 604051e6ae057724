"""Tells the server what an attempt has used, without ever holding up its agent."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from dibs.client import Client, DibsError, types
from dibs.client.errors import is_passing
from dibs.runner.programs import Transcript

EVERY_SECONDS = 10
RETRY_SECONDS = 1
REQUEST_SECONDS = 8
PATIENCE_SECONDS = 10
"""How long the end of the block waits for a server that does not answer."""
PATIENCE_WHEN_INTERRUPTED = 2


class UsageReports:
    """For the length of a `with` block, and once more at its end, however the lease has ended."""

    def __init__(self, client: Client, lease: types.Lease, interrupted: threading.Event) -> None:
        self._client = client.with_limits(timeout=REQUEST_SECONDS, retries=0)
        self._lease = lease.copy()
        self._interrupted = interrupted
        self._transcript = Transcript()
        self._reading = threading.Lock()
        self._reported: types.Usage = {}
        self._is_closing = False
        self._due = threading.Event()
        self._given_up = threading.Event()
        self._thread = threading.Thread(target=self._report_all, name="dibs-usage", daemon=True)

    @contextmanager
    def following(self, transcript: Transcript) -> Iterator[None]:
        """While its program runs. The files that it reads may be gone afterwards."""
        self._transcript = transcript
        try:
            yield
        finally:
            self._totals()
            self._due.set()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closing = True
        self._due.set()
        self._thread.join(PATIENCE_WHEN_INTERRUPTED)
        if not self._interrupted.is_set():
            self._thread.join(PATIENCE_SECONDS - PATIENCE_WHEN_INTERRUPTED)
        self._given_up.set()
        self._client.transport.abort()

    def _totals(self) -> types.Usage:
        with self._reading:
            return self._transcript.usage()

    def _report_all(self) -> None:
        with self._client:
            while not self._is_closing:
                self._due.wait(EVERY_SECONDS)
                self._due.clear()
                self._report()
            while not self._report() and not self._given_up.wait(RETRY_SECONDS):
                pass

    def _report(self) -> bool:
        """False if it is worth trying again."""
        totals = self._totals()
        if totals != self._reported:
            try:
                self._client.report_usage(self._lease, **totals)
            except DibsError as error:
                return not is_passing(error)
            self._reported = totals
        return True
