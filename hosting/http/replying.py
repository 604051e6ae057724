"""Runs Django in a thread, and sends its reply from the event loop at the caller's own pace."""

import asyncio
from collections.abc import Awaitable, Iterator
from typing import IO, Any, TypeVar

from a2wsgi.wsgi import build_environ
from django.core.handlers.wsgi import WSGIHandler
from django.http import FileResponse, HttpResponseBase, StreamingHttpResponse
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from hosting.http import lanes
from operations.threads import Lane

T = TypeVar("T")
BLOCK_BYTES = 64 * 1024

_django = WSGIHandler()


async def from_django(scope: Scope, body: IO[bytes], size: int, lane: Lane) -> HttpResponseBase:
    environ = build_environ(scope, body)  # type: ignore[arg-type]
    # Without a length Django would read nothing of a body that came in chunks.
    return await lane.run(_call_django, {**environ, "CONTENT_LENGTH": str(size)})


def _call_django(environ: dict[str, Any]) -> HttpResponseBase:
    response = _django(environ, lambda *_: None)  # type: ignore[arg-type]
    if not response.streaming:
        response.close()
    return response


async def send_response(response: Any, request: Request, send: Send) -> None:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [
        (name.lower().encode("latin-1"), value.strip().encode("latin-1"))
        for name, value in (*response.items(), *cookies)
    ]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    if not response.streaming:
        await send({"type": "http.response.body", "body": response.content})
        return
    try:
        if request.method != "HEAD":
            await _stream(response, request.receive, send)
        await send({"type": "http.response.body"})
    finally:
        response.close()


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Cancels the work if the caller hangs up."""
    task = asyncio.ensure_future(work)
    gone = asyncio.ensure_future(request.receive())  # all that follows a body is a disconnect
    try:
        await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        gone.cancel()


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
