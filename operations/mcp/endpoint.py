"""The ASGI application at /mcp: the host, the origin and the key are checked ahead of the SDK."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any

import anyio
import mcp_types as types
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from dibs import guidance, tool_sets
from dibs.tool_results import tool_result
from operations import trace
from operations.bodies import parse_object
from operations.mcp import calls
from operations.mcp.cancelling import Waits
from operations.mcp.tools import as_tool
from operations.operation import Arguments, Caller, Operation
from operations.refusal import Refusal, invalid
from operations.rest import unknown_host
from operations.threads import in_thread

logger = logging.getLogger(__name__)


class McpEndpoint:
    def __init__(
        self,
        operations: Iterable[Operation],
        authenticate: Callable[[str], Caller],
        count_call: Callable[[Any], None],
        wait_for_work: Callable[..., Awaitable[Any]],
    ) -> None:
        self._operations = {op.name: op for op in operations if op.tool}
        self._authenticate = authenticate
        self._count_call = count_call
        self._wait_for_work = wait_for_work
        self._waits = Waits()
        self._servers = {name: self._server_of(name) for name in tool_sets.NAMES}

    def _server_of(self, tool_set: str) -> Server:
        every = (as_tool(op) for op in self._operations.values())
        dumped = (tool.model_dump(by_alias=True, exclude_none=True) for tool in every)
        tools = [types.Tool.model_validate(tool) for tool in tool_sets.chosen(dumped, tool_set)]

        async def list_tools(context: ServerRequestContext, _: object) -> types.ListToolsResult:
            return types.ListToolsResult(tools=tools)

        return Server(
            "dibs",
            version=settings.DIBS_VERSION,
            instructions=guidance.instructions(tool_set) + guidance.OVER_HTTP,
            on_list_tools=list_tools,
            on_call_tool=partial(self._call_tool, tool_set),
        )

    async def __call__(self, request: Request, body: bytes, send: Send) -> None:
        """Raises a `Refusal` for what is turned away ahead of the SDK."""
        _check_addressing(request)
        server = self._servers.get(request.query_params.get("tools", tool_sets.ALL))
        if server is None:
            raise invalid("tools", f"The sets are: {', '.join(self._servers)}.")
        authorization = request.headers.get("Authorization", "")
        actor: Caller | Refusal
        try:
            actor = await in_thread(self._authenticate, authorization)
        except Refusal as refusal:
            # Clients show an agent a tool's error, but not the body of an HTTP error.
            if refusal.code != "busy" or _message_in(body).get("method") != "tools/call":
                raise
            actor = refusal
        if b"cancelled" in body:
            self._hear_cancellation(_message_in(body), authorization)
        await self._serve(server, {**request.scope, "actor": actor}, body, request.receive, send)

    async def _serve(
        self, server: Server, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
        """Nothing outlives a request, so a caller that hangs up while it waits gets no lease."""
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            if not unread:
                await anyio.sleep_forever()
            return unread.pop()

        async def cancel_on_disconnect() -> None:
            await receive()
            tasks.cancel_scope.cancel()

        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with anyio.create_task_group() as tasks, manager.run():
            tasks.start_soon(cancel_on_disconnect)
            await manager.handle_request(scope, replay, send)
            tasks.cancel_scope.cancel()

    def _hear_cancellation(self, message: dict[str, Any], authorization: str) -> None:
        parameters = message.get("params")
        if message.get("method") == "notifications/cancelled" and isinstance(parameters, dict):
            self._waits.cancel(authorization, parameters.get("requestId"))

    async def _call_tool(
        self,
        tool_set: str,
        context: ServerRequestContext[Any, Request],
        call: types.CallToolRequestParams,
    ) -> types.CallToolResult:
        request = context.request
        assert request is not None
        if isinstance(actor := request.scope["actor"], Refusal):
            return _refused(actor)
        offered = [name for name in self._operations if tool_sets.includes(tool_set, name)]
        if call.name not in offered:
            known = ", ".join(offered)
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are: {known}.")
        trace.note(operation=call.name)
        op = self._operations[call.name]
        arguments = tool_sets.with_defaults(tool_set, op.name, call.arguments or {})
        authorization = request.headers["Authorization"]
        cancellable = self._waits.cancellable(authorization, context.request_id)
        try:
            with cancellable if arguments.get("wait_seconds") else nullcontext():
                output = await in_thread(self._first_attempt, op, actor, arguments)
                output = await self._wait_for_work(
                    op, arguments, output, authorization, calls.fitted_output
                )
                return _result(output, refused=False)
            return _refused(Refusal("busy", "A caller with this key cancelled the wait."))
        except Refusal as refusal:
            return _refused(refusal)
        except Exception:
            logger.exception("The tool %s failed", op.name)
            return _refused(Refusal("internal", "The server failed; its log has the cause."))

    def _first_attempt(self, op: Operation, actor: Caller, arguments: Arguments) -> dict[str, Any]:
        self._count_call(actor)
        return calls.fitted_output(op, actor, arguments)


def _refused(refusal: Refusal) -> types.CallToolResult:
    trace.note(refusal=refusal.code)
    return _result(calls.fitted_problem(refusal), refused=True)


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
        raise unknown_host()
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
