"""Tells the server what the runner is doing, from a thread, so that it never holds up work."""

import math
import os
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dibs.client import Client, DibsError
from dibs.client.errors import is_passing
from dibs.client.redaction import known_secrets, redact
from dibs.commands.output import one_line
from dibs.runner.status import Status

LONGEST_SILENCE = 45
"""After this the server counts the runner as gone; sooner if its leases are shorter."""
SECONDS_BETWEEN_REPORTS = 0.5
RETRY_SECONDS = 3
GOODBYE_SECONDS = 2


class Presence:
    def __init__(
        self, client: Client, program: str, agents: int, filters: Mapping[str, Any]
    ) -> None:
        self._client = client
        self._secrets = known_secrets(client.login.key)
        self._ttl = min(filters.get("ttl_seconds", LONGEST_SILENCE), LONGEST_SILENCE)
        self._about = {
            **filters,
            "runner_id": f"runner-{os.urandom(4).hex()}",
            "machine": one_line(socket.gethostname()) or "unknown",
            "client": one_line(program),
            "agents": agents,
            "ttl_seconds": self._ttl,
        }
        self._status = Status()
        self._changed = threading.Event()
        threading.Thread(target=self._keep_reporting, name="dibs-presence", daemon=True).start()

    def show(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            self._changed.set()

    def leave(self, reason: str, *, finished: bool) -> None:
        self.show(self._status._replace(state="gone", reason=reason, retry_at=None, stuck=False))
        quick = self._client.with_limits(timeout=GOODBYE_SECONDS, retries=0)
        with suppress(DibsError), quick:
            self._report(quick, self._status, finished=finished)

    def _keep_reporting(self) -> None:
        with self._client.with_limits(timeout=10, retries=0) as client:
            while (status := self._latest()).state != "gone":
                pause = self._ttl / 3
                try:
                    self._report(client, status)
                except DibsError as error:
                    pause = min(pause, RETRY_SECONDS) if is_passing(error) else LONGEST_SILENCE
                time.sleep(SECONDS_BETWEEN_REPORTS)
                self._changed.wait(pause - SECONDS_BETWEEN_REPORTS)

    def _latest(self) -> Status:
        self._changed.clear()
        return self._status

    def _report(self, client: Client, status: Status, *, finished: bool = False) -> None:
        seconds = status.retry_at - time.monotonic() if status.retry_at else 0
        client.call(
            "report_runner",
            **self._about,
            state=status.state,
            reason=redact(status.reason, self._secrets),
            retry_in_seconds=max(math.ceil(seconds), 0),
            stuck=status.stuck,
            finished=finished,
            task_ids=[work.task_id for work in status.work],
            completed=status.completed,
            failed=status.failed,
        )
