"""Tells the server what an attempt has used, without ever holding up its agent."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dibs.client import Client, DibsError, types
from dibs.client.errors import is_passing
from dibs.runner.programs import Transcript
from dibs.runner.reporter import Reporter

EVERY_SECONDS = 10
RETRY_SECONDS = 1


class UsageReports(Reporter):
    """For the length of a `with` block, and once more at its end, however the lease has ended."""

    def __init__(self, client: Client, lease: types.Lease, interrupted: threading.Event) -> None:
        super().__init__(client, lease, interrupted)
        self._transcript = Transcript()
        self._reading = threading.Lock()
        self._reported: types.Usage = {}
        self._due = threading.Event()

    @contextmanager
    def following(self, transcript: Transcript) -> Iterator[None]:
        """While its program runs. The files that it reads may be gone afterwards."""
        self._transcript = transcript
        try:
            yield
        finally:
            self._totals()
            self._due.set()

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._due.set()
        super().__exit__(*exception)

    def _totals(self) -> types.Usage:
        with self._reading:
            return self._transcript.usage()

    def _send_all(self) -> None:
        with self._client:
            while not self._closing.is_set():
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
