"""Ends a wait for work when its caller cancels it but, as older clients do, stays on the line."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio


class Waits:
    """Clients that share a key may share a request id, so only a wait is ever ended this way."""

    def __init__(self) -> None:
        self._open: dict[anyio.CancelScope, tuple[str, object]] = {}

    @contextmanager
    def cancellable(self, authorization: str, request_id: object) -> Iterator[None]:
        with anyio.CancelScope() as scope:
            self._open[scope] = (authorization, request_id)
            try:
                yield
            finally:
                del self._open[scope]

    def cancel(self, authorization: str, request_id: object) -> None:
        for scope, caller in self._open.items():
            if caller == (authorization, request_id):
                scope.cancel()
