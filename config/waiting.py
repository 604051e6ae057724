"""Lets a REST claim_next_task wait in the async layer, by sending it through Django again."""

import asyncio
import io
import json
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from hosting.http import lanes
from hosting.http.replying import Reply, from_django
from leases.waiting import keep_trying
from operations.bodies import parse_object
from operations.refusal import Refusal
from workspaces import keys
from workspaces.authentication import ALREADY_COUNTED

CLAIM_NEXT_PATH = "/api/v1/leases/next"


async def claim_next_over_http(scope: Scope, body: bytes, receive: Receive) -> Reply | None:
    """None if the caller left while it waited."""

    async def attempt() -> Reply:
        reply = await from_django(scope, io.BytesIO(body), len(body), lanes.CALLS)
        scope[ALREADY_COUNTED] = True
        return reply

    arguments = _arguments(scope, body)
    if not arguments.get("wait_seconds"):
        return await attempt()
    authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    actor = partial(keys.authenticate, authorization)
    waiting = asyncio.ensure_future(keep_trying(attempt, _has_no_lease, actor, arguments))
    gone = asyncio.ensure_future(receive())  # after the body, the next message is a disconnect
    try:
        await asyncio.wait([waiting, gone], return_when=asyncio.FIRST_COMPLETED)
        return waiting.result() if waiting.done() else None
    finally:
        waiting.cancel()
        gone.cancel()


def _arguments(scope: Scope, body: bytes) -> dict[str, Any]:
    arguments: dict[str, Any] = dict(parse_qsl(scope["query_string"].decode("latin-1")))
    with suppress(Refusal):  # Django gives the refusal
        arguments |= parse_object(body)
    return arguments


def _has_no_lease(reply: Reply) -> bool:
    content = reply.content
    return reply.status == 200 and isinstance(content, bytes) and not json.loads(content)["lease"]
