"""Gives each HTTP request an id, and counts and logs it when it is done."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from starlette.types import Message, Receive, Scope, Send

from hosting import metrics
from operations import trace

ID_HEADER = b"x-request-id"
USABLE_ID = re.compile(rb"[\w.=-]{8,64}")
HUNG_UP = 499

logger = logging.getLogger("dibs.requests")


async def observed(
    app: Callable[..., Awaitable[None]], scope: Scope, receive: Receive, send: Send
) -> None:
    given = dict(scope["headers"]).get(ID_HEADER, b"")
    request = trace.Trace(given.decode() if USABLE_ID.fullmatch(given) else secrets.token_hex(8))
    status, started = HUNG_UP, time.perf_counter()

    async def send_with_id(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = message["status"]
            headers = [*message.get("headers", ()), (ID_HEADER, request.id.encode())]
            message = {**message, "headers": headers}
        await send(message)

    # Not reset: the context ends with the request, after uvicorn has logged any failure.
    trace.current.set(request)
    try:
        await app(scope, receive, send_with_id)
    except Exception:
        status = 500
        raise
    finally:
        _record(scope, request, status, time.perf_counter() - started)


def _record(scope: Scope, request: trace.Trace, status: int, seconds: float) -> None:
    surface = _surface(scope["path"])
    metrics.REQUESTS.labels(surface, request.operation, status, request.refusal).inc()
    metrics.SECONDS.labels(surface, request.operation).observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        # The query is left out: it may hold a link or a resume token.
        words = (
            (scope.get("client") or ["-"])[0],
            scope["method"],
            quote(scope["path"], safe="/:"),
            str(status),
            f"{seconds * 1000:.0f}ms",
            request.caller,
            request.operation,
            request.refusal,
        )
        logger.info("%s", " ".join(filter(None, words)))


def _surface(path: str) -> str:
    first = path[1:].partition("/")[0]
    if first in ("healthz", "readyz", "metrics"):
        return "probe"
    return first if first in ("api", "mcp", "hooks", "admin", "static") else "page"
