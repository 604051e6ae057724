"""Runs Django in a thread, and sends its reply from the event loop at the caller's own pace."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler
from django.http import FileResponse, HttpResponse, StreamingHttpResponse
from starlette.types import Receive, Scope, Send

from hosting.http import lanes
from operations.threads import Lane

BLOCK_BYTES = 64 * 1024

_django = WSGIHandler()


@dataclass
class Reply:
    status: int
    headers: list[tuple[str, str]]
    content: bytes | StreamingHttpResponse

    @classmethod
    def of(cls, response: HttpResponse) -> "Reply":
        return cls(response.status_code, list(response.items()), response.content)

    async def send(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [
            (name.lower().encode("latin-1"), value.strip().encode("latin-1"))
            for name, value in self.headers
        ]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        if isinstance(self.content, bytes):
            await send({"type": "http.response.body", "body": self.content})
            return
        try:
            if scope["method"] != "HEAD":
                await _stream(self.content, receive, send)
            await send({"type": "http.response.body"})
        finally:
            self.content.close()


async def from_django(scope: Scope, body: IO[bytes], size: int, lane: Lane) -> Reply:
    environ = build_environ(scope, body)  # type: ignore[arg-type]
    # Without a length Django would read nothing of a body that came in chunks.
    return await lane.run(_call_django, {**environ, "CONTENT_LENGTH": str(size)})


def _call_django(environ: dict[str, Any]) -> Reply:
    headers: list[tuple[str, str]] = []
    response: Any = _django(environ, lambda _, given: headers.extend(given))  # type: ignore[arg-type]
    if response.streaming:
        return Reply(response.status_code, headers, response)
    response.close()
    return Reply(response.status_code, headers, response.content)


async def _stream(response: StreamingHttpResponse, receive: Receive, send: Send) -> None:
    """A block is made only once the last has gone, so an unread download costs nothing more."""
    lane = lanes.CALLS if isinstance(response, FileResponse) else lanes.DOWNLOADS
    chunks = iter(response)
    gone = asyncio.ensure_future(receive())  # after the body, the next message is a disconnect
    try:
        while not gone.done() and (block := await lane.run(_next_block, chunks)):
            await send({"type": "http.response.body", "body": block, "more_body": True})
    finally:
        gone.cancel()


def _next_block(chunks: Iterator[bytes]) -> bytes:
    block = b""
    for chunk in chunks:
        block += chunk
        if len(block) >= BLOCK_BYTES:
            break
    return block
