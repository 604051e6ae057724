"""Hangs up on a caller that stops sending or reading. uvicorn would wait for it for ever."""

import asyncio
import logging
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

IDLE_SECONDS: float = 30
LOOKS_PER_IDLE_TIME = 10
MAX_HEAD_BYTES = 128 * 1024

logger = logging.getLogger(__name__)


class ImpatientProtocol(HttpToolsProtocol):
    """Adds to asyncio's and httptools' callbacks, and changes nothing that uvicorn does in them."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wire: asyncio.Transport = transport
        self._owed = "a request"
        self._moved_at = time.monotonic()
        self._head_bytes = self._unsent = 0
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._owed == "its body":
            self._moved_at = time.monotonic()
        elif not self._owed:
            self._expect("a request")
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._hang_up(f"its headers are over {MAX_HEAD_BYTES // 1024} kB")

    def on_message_begin(self) -> None:
        self._expect("its headers")  # all of them, however steadily they drip in
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._expect("its body")
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._expect("")
        self._head_bytes = 0
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._moved_at = time.monotonic()
        super().resume_writing()

    def _expect(self, part: str) -> None:
        self._owed, self._moved_at = part, time.monotonic()

    def _look_later(self) -> None:
        pause = IDLE_SECONDS / LOOKS_PER_IDLE_TIME
        self._timer = asyncio.get_running_loop().call_later(pause, self._look)

    def _look(self) -> None:
        unsent = self._wire.get_write_buffer_size()
        # While reading is paused, it is the server that is behind.
        is_callers_turn = unsent or (self._owed and self._wire.is_reading())
        if not is_callers_turn or unsent != self._unsent:
            self._moved_at, self._unsent = time.monotonic(), unsent
        if time.monotonic() - self._moved_at < IDLE_SECONDS:
            self._look_later()
        elif unsent:
            self._hang_up(f"timed out, idle for {IDLE_SECONDS} s with its reply unread")
        elif self._owed == "a request":
            self._wire.close()  # browsers open spare connections
        else:
            self._hang_up(f"timed out after {IDLE_SECONDS} s waiting for the rest of {self._owed}")

    def _hang_up(self, reason: str) -> None:
        address = self._wire.get_extra_info("peername") or ["a caller"]
        logger.warning("Hung up on %s: %s.", address[0], reason)
        self._wire.abort()
