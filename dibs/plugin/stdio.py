"""`dibs mcp`: the server's tools on stdio, as one session whose chores are done for it."""

import time
from typing import Any

import anyio
import mcp_types as types
from anyio.to_thread import run_sync
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from dibs import __version__, guidance
from dibs.client import Client, DibsError
from dibs.client.base import new_request_id, waiting_time
from dibs.client.routes import READ_BY_POST
from dibs.plugin import notices, upstream
from dibs.plugin.holder import Holder
from dibs.plugin.hook_input import CLIENT_NAMES
from dibs.plugin.keeper import Keeper
from dibs.plugin.session import Session
from dibs.tool_results import tool_result

TIMEOUT = 30
# With the pauses between them, these outlast a restart of the server.
RETRIES = 5


class StdioServer:
    def __init__(self, client: Client, session: Session) -> None:
        self.client = client
        self.session = session
        self.keeper = Keeper(Holder(client.with_limits(timeout=5, retries=0), session))
        self.tools: dict[str, upstream.Tool] = {}

    def serve(self) -> None:
        with self.keeper:
            anyio.run(self._serve)

    async def _serve(self) -> None:
        server: Server = Server(
            "dibs",
            version=__version__,
            instructions=guidance.INSTRUCTIONS
            + guidance.OVER_STDIO.format(session_id=self.session.id),
            on_list_tools=self.list_tools,
            on_call_tool=self.call_tool,
        )
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    async def list_tools(self, context: ServerRequestContext, _: object) -> types.ListToolsResult:
        try:
            with self.client.with_limits(timeout=5, retries=1) as client:
                await run_sync(self._load_tools, client)
        except DibsError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        tools = [types.Tool.model_validate(tool) for tool in self.tools.values()]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, context: ServerRequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        self.keeper.active_at = time.time()
        self._learn_client_name(context)
        arguments = call.arguments or {}
        # Any other call runs to its end when cancelled, so that what it took is recorded.
        waits = waiting_time(arguments) > 0
        with self.client.with_limits(timeout=TIMEOUT, retries=RETRIES) as client:
            try:
                return await run_sync(
                    self._call, client, call.name, arguments, abandon_on_cancel=waits
                )
            except anyio.get_cancelled_exc_class():
                # Hanging up ends a wait for work, so that nothing is granted to nobody.
                client.transport.abort()
                raise

    def _call(self, client: Client, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        holder = Holder(client, self.session, lambda *call: upstream.call_tool(client, *call))
        refused = False
        try:
            if name not in self.tools:
                self._load_tools(client)
            accepted = self.tools[name]["inputSchema"]["properties"] if name in self.tools else {}
            writes = "request_id" in accepted and name != READ_BY_POST
            if writes and arguments.get("request_id") is None:
                arguments = arguments | {"request_id": new_request_id()}
            reply = holder.call(name, arguments)
        except upstream.RpcError as error:
            raise MCPError(error.number, str(error)) from None
        except DibsError as error:
            reply, refused = error.problem, True
        if news := holder.remarks + self._news():
            reply = {"notices": news, **reply}
        return tool_result(reply, refused=refused)

    def _load_tools(self, client: Client) -> None:
        self.tools = {tool["name"]: tool for tool in upstream.tools_for_stdio(client)}

    def _news(self) -> list[str]:
        if not notices.unheard(self.session.read(), notices.TOOLS, time.time()):
            return []
        with self.session.change() as record:
            return notices.deliver(record, notices.TOOLS, time.time())

    def _learn_client_name(self, context: ServerRequestContext) -> None:
        if introduction := context.session.client_params:
            name = "".join(filter(str.isprintable, introduction.client_info.name))[:60].strip()
            editor = _editor_called(name)
            self.client.client = CLIENT_NAMES.get(editor) or name or self.client.client
            self.keeper.holder.client.client = self.client.client
            if editor != self.session.editor:
                self.session.editor = editor
                with self.session.change() as record:
                    record["editor"] = editor


def _editor_called(name: str) -> str:
    """Cursor introduces itself as `cursor-vscode`, so the order of CLIENT_NAMES matters."""
    name = name.lower().replace("visual studio code", "vscode")
    return next((editor for editor in CLIENT_NAMES if editor in name), "")
