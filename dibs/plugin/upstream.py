"""The server's own MCP endpoint, as `dibs mcp` uses it.

The endpoint is stateless, so each call is one POST and a restart of the server costs nothing.
"""

import hashlib
from contextlib import suppress
from typing import Any

from dibs import files
from dibs.client import Client, DibsError, Refused
from dibs.client.base import waiting_time
from dibs.tool_sets import Tool, without

HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
# The plugin fills these in, or has no need of them as it renews and resumes holds itself.
SUPPLIED = (
    *("session_id", "generation", "request_id", "client"),
    *("ttl_seconds", "resume_generation", "resume_token", "heard"),
)


class Rejected(DibsError):
    """The endpoint did not take the request at all, as for an unknown tool."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error.get("message"))
        self.number = int(error.get("code", 0))


def fetch_tools(client: Client) -> list[Tool]:
    """The server's tools. They are kept, as an editor asks once, and maybe during an outage."""
    tools = _request(client, "tools/list", {})["tools"]
    with suppress(OSError):
        files.write_json(_tools_path(client), {"tools": tools})
    return tools


def remembered_tools(client: Client) -> list[Tool]:
    return files.read_json(_tools_path(client)).get("tools", [])


def tools_for_stdio(client: Client) -> list[Tool]:
    try:
        return fetch_tools(client)
    except DibsError:
        if tools := remembered_tools(client):
            return tools
        raise


def without_chores(tool: Tool) -> Tool:
    """As the model is shown it. A call that does a chore anyway is still taken."""
    if tool["name"] == "list_holds":  # Its session_id is a filter.
        return tool
    tool = without(tool, SUPPLIED)
    properties = tool["inputSchema"].get("properties", {})
    if actions := properties.get("action", {}).get("enum"):
        left = [action for action in actions if action != "heartbeat"]
        properties["action"] = properties["action"] | {"enum": left}
    return tool


def call_tool(client: Client, name: str, arguments: dict[str, Any]) -> Any:
    parameters = {"name": name, "arguments": arguments}
    result = _request(client, "tools/call", parameters, extra_time=waiting_time(arguments))
    if result.get("isError"):
        raise Refused(result["structuredContent"])
    return result["structuredContent"]


def _tools_path(client: Client) -> str:
    name = hashlib.sha256(client.login.url.encode()).hexdigest()[:16]
    return files.user_folder("tools", f"{name}.json")


def _request(client: Client, method: str, parameters: dict[str, Any], extra_time: float = 0) -> Any:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
    reply = client.transport.json("POST", "/mcp", message, headers=HEADERS, extra_time=extra_time)
    if "error" in reply:
        raise Rejected(reply["error"])
    return reply["result"]
