"""Takes in a request's whole body before any thread is given to it."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.requests import Request

from hosting.http.lanes import too_many_uploads
from operations.bodies import MEGABYTE, too_large
from operations.outages import writing_a_file

ANYONE_MAY_SEND_BYTES = 64 * 1024
MOST_SPOOLED_BYTES = 2048 * MEGABYTE

Admit = Callable[[], Awaitable[int]]
"""Gives the most bytes that this sender may send here, or raises a `Refusal`."""


class Body:
    """A small one is in memory. A larger one is on disk, and only from a sender who is known."""

    spooled_by_all = 0

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(ANYONE_MAY_SEND_BYTES)  # noqa: SIM115
        self.size = 0

    async def receive(self, request: Request, admit: Admit) -> None:
        declared = int(request.headers.get("Content-Length", 0))
        limit = None

        async def make_room(size: int) -> None:
            nonlocal limit
            if size > ANYONE_MAY_SEND_BYTES:
                limit = limit or await admit()
                if size > limit:
                    raise too_large(limit)
                if Body.spooled_by_all > MOST_SPOOLED_BYTES:
                    raise too_many_uploads()

        await make_room(declared)
        async for chunk in request.stream():
            await make_room(self.size + len(chunk))
            self.size += len(chunk)
            Body.spooled_by_all += len(chunk)
            if self.size > ANYONE_MAY_SEND_BYTES:
                await asyncio.to_thread(self._write_to_disk, chunk)
            else:
                self.file.write(chunk)
        self.file.seek(0)

    def _write_to_disk(self, chunk: bytes) -> None:
        with writing_a_file():
            self.file.write(chunk)
            self.file.flush()

    def close(self) -> None:
        Body.spooled_by_all -= self.size
        with suppress(OSError):  # closing tries again to write what a full disk refused
            self.file.close()
