"""The one entry for HTTP. Django runs as WSGI in threads, which is twice as quick as its ASGI."""

import gc
import os
from contextlib import closing
from functools import partial

import django
from django.conf import settings
from django.http import JsonResponse
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup(set_prefix=False)

# These need the apps loaded.
from config import traffic  # noqa: E402
from config.mcp import MCP_PATHS, mcp_app  # noqa: E402
from config.waiting import CLAIM_NEXT_PATH, claim_next_over_http  # noqa: E402
from hosting.http.receiving import Body  # noqa: E402
from hosting.http.replying import Reply, from_django  # noqa: E402
from hosting.observing import observed  # noqa: E402
from hosting.outage import refusal_response  # noqa: E402
from leases.waiting import watcher  # noqa: E402
from operations.outages import refusing_outages  # noqa: E402
from operations.postgresql.watchdog import watchdog  # noqa: E402
from operations.refusal import Refusal  # noqa: E402
from operations.threads import in_thread  # noqa: E402

# What is loaded by now stays for good, so the collector need not walk it again and again.
gc.freeze()


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        await _live(receive, send)
        return
    if settings.SECURE_SSL_REDIRECT:
        # Only the proxy knows of plain HTTP. One that does not say must not cause a redirect loop.
        is_plain = (b"x-forwarded-proto", b"http") in scope["headers"]
        scope["scheme"] = "http" if is_plain else "https"
    await observed(_serve, scope, receive, send)


async def _live(receive: Receive, send: Send) -> None:
    await receive()
    watcher.stop_on_signals()
    watchdog.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await send({"type": "lifespan.shutdown.complete"})


async def _serve(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"] == "/healthz":  # The process is alive. This needs no thread and no database.
        await Reply.of(JsonResponse({"status": "ok"})).send(scope, receive, send)
        return
    request = Request(scope, receive)
    with closing(Body()) as body:
        try:
            with refusing_outages():
                await body.receive(request, partial(in_thread, traffic.admit, request))
                reply = await _answer(request, body, send)
        except ClientDisconnect:
            return
        except Refusal as refusal:
            is_htmx = "HX-Request" in request.headers
            reply = Reply.of(refusal_response(refusal, scope["path"], request.method, is_htmx))
    if reply:
        await reply.send(scope, receive, send)


async def _answer(request: Request, body: Body, send: Send) -> Reply | None:
    """None if there is nothing left to send."""
    scope = request.scope
    if scope["path"] in MCP_PATHS:
        unread: list[Message] = [{"type": "http.request", "body": body.file.read()}]

        async def replay() -> Message:
            return unread.pop() if unread else await request.receive()

        await mcp_app(scope, replay, send)
        return None
    if (request.method, scope["path"]) == ("POST", CLAIM_NEXT_PATH):
        return await claim_next_over_http(scope, body.file.read(), request.receive)
    lane = await traffic.lane_for(request, body.size)
    return await from_django(scope, body.file, body.size, lane)
