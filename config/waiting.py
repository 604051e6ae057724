"""Lets a REST claim_next_task wait in the async layer, by sending it through Django again."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from inbox.waiting import keep_trying
from operations.bodies import MAX_JSON_BYTES, parse_object
from operations.refusal import Refusal
from workspaces import keys
from workspaces.authentication import ALREADY_COUNTED

CLAIM_NEXT_PATH = "/api/v1/leases/next"

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]


async def claim_next_over_http(app: App, scope: Message, receive: Receive, send: Send) -> None:
    body = await _read_body(receive)
    if body is None:
        return
    arguments = _arguments(scope, body)
    if not arguments.get("wait_seconds"):
        await app(scope, partial(_whole, body), send)
        return

    async def attempt() -> list[Message]:
        response: list[Message] = []

        async def collect(message: Message) -> None:
            response.append(message)

        await app(scope, partial(_whole, body), collect)
        scope[ALREADY_COUNTED] = True
        return response

    authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    actor = partial(keys.authenticate, authorization)
    waiting = asyncio.ensure_future(keep_trying(attempt, _has_no_lease, actor, arguments))
    gone = asyncio.ensure_future(receive())  # after the body, the next message is a disconnect
    try:
        await asyncio.wait([waiting, gone], return_when=asyncio.FIRST_COMPLETED)
        for message in waiting.result() if waiting.done() else ():
            await send(message)
    finally:
        waiting.cancel()
        gone.cancel()


async def _read_body(receive: Receive) -> bytes | None:
    """None if the caller left. Reading stops past the limit, and Django refuses what was read."""
    body = b""
    while len(body) <= MAX_JSON_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    return body


def _arguments(scope: Message, body: bytes) -> dict[str, Any]:
    arguments: dict[str, Any] = dict(parse_qsl(scope["query_string"].decode("latin-1")))
    with suppress(Refusal):  # Django gives the refusal
        arguments |= parse_object(body)
    return arguments


async def _whole(body: bytes) -> Message:
    return {"type": "http.request", "body": body, "more_body": False}


def _has_no_lease(response: list[Message]) -> bool:
    body = b"".join(message.get("body", b"") for message in response)
    return response[0]["status"] == 200 and json.loads(body)["lease"] is None
