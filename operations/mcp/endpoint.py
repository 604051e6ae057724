"""The ASGI application at /mcp: the host, the origin and the key are checked ahead of the SDK."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from typing import Any

import anyio
import mcp_types as types
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from dibs import guidance
from dibs.tool_results import tool_result
from operations import trace
from operations.bodies import MEGABYTE, parse_object, too_large
from operations.mcp import calls
from operations.mcp.cancelling import Waits
from operations.mcp.tools import as_tool
from operations.operation import Arguments, Caller, Operation
from operations.outages import refusal_for
from operations.refusal import Refusal, invalid
from operations.rest import problem_response
from operations.runner import Reply
from operations.threads import in_thread

# Above the limit on arguments, so that a call past that limit still gets a tool error.
MAX_MESSAGE_BYTES = 4 * MEGABYTE

Authenticate = Callable[[str], Caller]
Dispatch = Callable[[Operation, Any, Arguments, str], Awaitable[Reply]]
"""Answers a call, given its operation, caller, arguments and Authorization header."""


class McpEndpoint:
    def __init__(
        self, operations: Iterable[Operation], authenticate: Authenticate, dispatch: Dispatch
    ) -> None:
        self._operations = {op.name: op for op in operations if op.tool}
        self._tools = [as_tool(op) for op in self._operations.values()]
        self._authenticate = authenticate
        self._dispatch = dispatch
        self._waits = Waits()
        self._server: Server = Server(
            "dibs",
            version=settings.DIBS_VERSION,
            instructions=guidance.INSTRUCTIONS + guidance.OVER_HTTP,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            _check_addressing(request)
            actor = await in_thread(self._find_actor, request.headers.get("Authorization", ""))
            body = await _read_body(request)
            # Clients show an agent a tool's error, but not the body of an HTTP error.
            if isinstance(actor, Refusal) and _message_in(body).get("method") != "tools/call":
                raise actor
        except ClientDisconnect:
            return
        except Refusal as refusal:
            problem = problem_response(refusal)
            await Response(problem.content, refusal.status, dict(problem.headers))(
                scope, receive, send
            )
            return
        if b"cancelled" in body:
            self._hear_cancellation(_message_in(body), request.headers.get("Authorization", ""))
        await self._serve({**scope, "actor": actor}, body, receive, send)

    async def _serve(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Nothing outlives a request, so a caller that hangs up while it waits gets no lease."""
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            if not unread:
                await anyio.sleep_forever()
            return unread.pop()

        async def cancel_on_disconnect() -> None:
            await receive()
            tasks.cancel_scope.cancel()

        manager = StreamableHTTPSessionManager(self._server, json_response=True, stateless=True)
        async with anyio.create_task_group() as tasks, manager.run():
            tasks.start_soon(cancel_on_disconnect)
            await manager.handle_request(scope, replay, send)
            tasks.cancel_scope.cancel()

    def _hear_cancellation(self, message: dict[str, Any], authorization: str) -> None:
        parameters = message.get("params")
        if message.get("method") == "notifications/cancelled" and isinstance(parameters, dict):
            self._waits.cancel(authorization, parameters.get("requestId"))

    def _find_actor(self, authorization: str) -> Caller | Refusal:
        try:
            return self._authenticate(authorization)
        except Exception as error:
            if outage := refusal_for(error):
                return outage
            raise

    async def _list_tools(self, context: ServerRequestContext, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def _call_tool(
        self, context: ServerRequestContext[Any, Request], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        request = context.request
        assert request is not None
        if isinstance(outage := request.scope["actor"], Refusal):
            trace.note(refusal=outage.code)
            return _result(outage.problem(), refused=True)
        if call.name not in self._operations:
            known = ", ".join(self._operations)
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are: {known}.")
        trace.note(operation=call.name)
        op, arguments = self._operations[call.name], call.arguments or {}
        authorization = request.headers["Authorization"]
        reply = calls.refused(Refusal("busy", "A caller with this key cancelled the wait."))
        cancellable = self._waits.cancellable(authorization, context.request_id)
        with cancellable if arguments.get("wait_seconds") else nullcontext():
            reply = await self._dispatch(op, request.scope["actor"], arguments, authorization)
        trace.note(refusal=reply.body["code"] if reply.refused else "")
        return _result(reply.body, refused=reply.refused)


def _result(body: dict[str, Any], *, refused: bool) -> types.CallToolResult:
    return types.CallToolResult.model_validate(tool_result(body, refused=refused))


def _message_in(body: bytes) -> dict[str, Any]:
    try:
        return parse_object(body)
    except Refusal:
        return {}


def _check_addressing(request: Request) -> None:
    """Django's own list of hosts, so that a page elsewhere cannot reach /mcp by DNS rebinding."""
    if not _is_ours(request.headers.get("Host", "")):
        message = "The server does not answer to this name. Its operator can set DIBS_PUBLIC_URL."
        raise invalid("host", message)
    origin = request.headers.get("Origin")
    own = (f"{request.scope['scheme']}://{request.headers['Host']}", settings.DIBS_PUBLIC_URL)
    if origin and _plain(origin) not in map(_plain, filter(None, own)):
        raise Refusal("forbidden", "Pages from another origin may not call this server.")


def _plain(origin: str) -> str:
    """In lower case, and without its scheme's default port."""
    origin = origin.lower().rstrip("/")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _is_ours(host: str) -> bool:
    domain, _ = split_domain_port(host)
    return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            raise too_large(MAX_MESSAGE_BYTES)
    return bytes(body)
