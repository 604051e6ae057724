"""Sends an attempt's output to the server as it comes, without ever holding up its writer."""

import random
import threading
import time
from collections.abc import Collection

from dibs.client import Client, DibsError, types
from dibs.client.errors import is_passing
from dibs.runner.log_buffer import LogBuffer
from dibs.runner.reporter import Reporter

FIRST_PAUSE = 0.5
USUAL_PAUSE = 2.5
LONGEST_PAUSE = 10
BACKLOG_PAUSE = 0.1
PAUSE_PER_BUSY_SECOND = 20
"""The slower the server answers, the more seldom it is called, which leaves it to heartbeats."""


class LogStream(Reporter):
    """For the length of a `with` block, what is written becomes the lease's log, less secrets."""

    def __init__(
        self,
        client: Client,
        lease: types.Lease,
        secrets: Collection[str],
        interrupted: threading.Event,
    ) -> None:
        super().__init__(client, lease, interrupted)
        self._buffer = LogBuffer(secrets)

    def write(self, text: str) -> None:
        """Write each stream from one thread, so that a secret in two chunks is seen whole."""
        self._buffer.write(text)

    def _send_all(self) -> None:
        offset, text, pause = 0, "", FIRST_PAUSE
        with self._client:
            while not self._given_up.is_set():
                is_last, started = self._closing.wait(pause), time.monotonic()
                if not text:
                    offset, text = self._buffer.take(final=is_last)
                if not text:
                    if is_last:
                        return
                    pause = FIRST_PAUSE
                    continue
                try:
                    self._client.append_log(self._lease, offset, text)
                except DibsError as error:
                    if not is_passing(error):
                        return
                    self._given_up.wait(FIRST_PAUSE)
                else:
                    text, self._progress_at = "", time.monotonic()
                is_behind = not text and self._buffer.is_behind
                polite = PAUSE_PER_BUSY_SECOND * (time.monotonic() - started)
                pause = min(max(BACKLOG_PAUSE if is_behind else USUAL_PAUSE, polite), LONGEST_PAUSE)
                pause *= random.uniform(0.7, 1.3)  # Attempts that began together drift apart.
