"""The server's own MCP endpoint, as `dibs mcp` uses it.

The endpoint is stateless, so each call is one POST and a restart of the server costs nothing.
"""

import hashlib
from contextlib import suppress
from typing import Any

from dibs import files
from dibs.client import Client, DibsError, Refused
from dibs.client.base import waiting_time

Tool = dict[str, Any]

HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
SUPPLIED = ("session_id", "generation")


class RpcError(DibsError):
    """The endpoint did not take the request at all, as for an unknown tool."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error.get("message"))
        self.number = int(error.get("code", 0))


def list_tools(client: Client) -> list[Tool]:
    return _request(client, "tools/list", {})["tools"]


def tools_for_stdio(client: Client) -> list[Tool]:
    """The server's tools, or those it last had: an editor asks once, maybe during an outage."""
    name = hashlib.sha256(client.login.url.encode()).hexdigest()[:16]
    path = files.user_folder("tools", f"{name}.json")
    try:
        tools = list_tools(client)
    except DibsError:
        if not (tools := files.read_json(path).get("tools", [])):
            raise
    else:
        with suppress(OSError):
            files.write_json(path, {"tools": tools})
    return [_without_chores(tool) for tool in tools]


def call_tool(client: Client, name: str, arguments: dict[str, Any]) -> Any:
    parameters = {"name": name, "arguments": arguments}
    result = _request(client, "tools/call", parameters, extra_time=waiting_time(arguments))
    if result.get("isError"):
        raise Refused(result["structuredContent"])
    return result["structuredContent"]


def _without_chores(tool: Tool) -> Tool:
    schema = tool["inputSchema"]
    for name in SUPPLIED:
        if name in schema.get("required", []):
            schema["required"].remove(name)
            schema["properties"][name]["description"] = "Leave it out: it is filled in for you."
    return tool


def _request(client: Client, method: str, parameters: dict[str, Any], extra_time: float = 0) -> Any:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
    reply = client.transport.json("POST", "/mcp", message, headers=HEADERS, extra_time=extra_time)
    if "error" in reply:
        raise RpcError(reply["error"])
    return reply["result"]
