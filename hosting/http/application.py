"""The way of a request. Django runs as WSGI in threads, which is twice as quick as its ASGI."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial

from django.conf import settings
from django.http import HttpResponseBase, JsonResponse
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from hosting.failures import refusal_response
from hosting.http.admitting import MCP_PATHS, admit, lane_for
from hosting.http.receiving import Body
from hosting.http.replying import from_django, send_response, while_connected
from hosting.observing import observed
from leases.waiting import wait_for_work, watcher
from operations.mcp.endpoint import McpEndpoint
from operations.operation import Operation
from operations.postgresql.watchdog import watchdog
from operations.refusal import Refusal
from operations.rest import Answer
from operations.runner import perform
from operations.threads import in_thread
from workspaces import keys, rate_limit


class Application:
    def __init__(self, operations: Iterable[Operation]) -> None:
        self._mcp = McpEndpoint(
            operations, keys.authenticate, rate_limit.count_request, wait_for_work
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await _live(receive, send)
            return
        if settings.SECURE_SSL_REDIRECT:
            # Only the proxy knows of plain HTTP. One that does not say must cause no redirect loop.
            is_plain = (b"x-forwarded-proto", b"http") in scope["headers"]
            scope["scheme"] = "http" if is_plain else "https"
        await observed(self._serve, scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        if path == "/healthz":  # The process is alive. This needs no thread and no database.
            await send_response(JsonResponse({"status": "ok"}), request, send)
            return
        with closing(Body()) as body:
            try:
                await body.receive(request, partial(in_thread, admit, request))
                if path in MCP_PATHS:
                    await self._mcp(request, body.file.read(), send)
                    return
                response = await _answer(request, body)
            except ClientDisconnect:
                return
            except Refusal as refusal:
                response = refusal_response(refusal, path, request.method, request.headers)
        await send_response(response, request, send)


async def _answer(request: Request, body: Body) -> HttpResponseBase:
    lane = await lane_for(request, body.size)
    response = await from_django(request.scope, body.file, body.size, lane)
    if not (isinstance(response, Answer) and response.given.get("wait_seconds")):
        return response
    authorization = request.headers["Authorization"]
    waiting = wait_for_work(response.op, response.given, response.data, authorization, perform)
    try:
        return response.replaced_by(await while_connected(request, waiting))
    except Refusal as refusal:
        return response.replaced_by(refusal)


async def _live(receive: Receive, send: Send) -> None:
    await receive()
    watcher.stop_on_signals()
    watchdog.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await send({"type": "lifespan.shutdown.complete"})
