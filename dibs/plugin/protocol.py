"""MCP on standard input and output, for a server that has only tools.

The SDK takes longer to import than editors wait for a server's tools, so it is not used here.
"""

import json
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from dibs import __version__

Message = dict[str, Any]

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# From this version on there is no handshake: each request's `_meta` says who asks.
STATELESS_VERSION = "2026-07-28"
META = "io.modelcontextprotocol/"
SERVER = {"name": "dibs", "version": __version__}
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR, UNSUPPORTED_VERSION = -32602, -32603, -32022


class RpcError(Exception):
    """A request that was not taken at all, as for an unknown tool."""

    def __init__(self, code: int, message: str, **more: Any) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message, **more}


class Request(threading.Thread):
    def __init__(self, message: Message, respond: Callable[["Request"], None]) -> None:
        super().__init__(target=respond, args=[self])
        self.id, self.method = message["id"], message["method"]
        self.parameters = _object(message, "params")
        self.meta = _object(self.parameters, "_meta")
        self.cancelled = False
        self._unwanted = False
        self._stop_waiting: Callable[[], None] = lambda: None

    def when_unwanted(self, stop_waiting: Callable[[], None]) -> None:
        """Have this called if the editor cancels the request or goes away, or already has."""
        self._stop_waiting = stop_waiting
        if self._unwanted:
            stop_waiting()

    def give_up(self) -> None:
        self._unwanted = True
        self._stop_waiting()


class Tools(Protocol):
    def instructions(self) -> str: ...
    def meet(self, client_name: str) -> None: ...
    def list_tools(self) -> list[Message]: ...
    def call_tool(self, name: str, arguments: Message, request: Request) -> Message: ...


class Connection:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._running: list[Request] = []
        self._writing = threading.Lock()

    def serve(self) -> None:
        """Answer requests, side by side, until the input ends and each has had its reply."""
        for line in filter(bytes.strip, sys.stdin.buffer):
            self._running = [request for request in self._running if request.is_alive()]
            self._receive(line)
        for request in self._running:
            request.give_up()
        for request in self._running:
            request.join()

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._send(None, error=RpcError(PARSE_ERROR, "That is not JSON.").error)
            return
        if not isinstance(message, dict) or "method" not in message:
            self._send(None, error=RpcError(INVALID_REQUEST, "That is not a request.").error)
        elif "id" in message:
            self._introduce(_object(message, "params"))
            self._running.append(Request(message, self._respond))
            self._running[-1].start()
        elif message["method"] == "notifications/cancelled":
            for request in self._running:
                if request.id == _object(message, "params").get("requestId"):
                    request.cancelled = True
                    request.give_up()

    def _introduce(self, parameters: Message) -> None:
        in_meta = _object(_object(parameters, "_meta"), f"{META}clientInfo")
        if name := (_object(parameters, "clientInfo") or in_meta).get("name"):
            self._tools.meet(str(name))

    def _respond(self, request: Request) -> None:
        try:
            outcome = {"result": self._in_its_version(request)}
        except RpcError as refusal:
            outcome = {"error": refusal.error}
        except Exception as fault:
            traceback.print_exc()
            outcome = {"error": RpcError(INTERNAL_ERROR, f"dibs mcp failed: {fault!r}").error}
        if not request.cancelled:
            self._send(request.id, **outcome)

    def _in_its_version(self, request: Request) -> Message:
        version = request.meta.get(f"{META}protocolVersion")
        if version is None or request.method == "initialize":
            return self._result(request)
        if version != STATELESS_VERSION:
            versions = {"supported": [STATELESS_VERSION], "requested": version}
            raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data=versions)
        envelope = {"resultType": "complete", "_meta": {f"{META}serverInfo": SERVER}}
        return (
            self._result(request) | envelope | ({} if request.method == "tools/call" else UNCACHED)
        )

    def _result(self, request: Request) -> Message:
        parameters = request.parameters
        match request.method:
            case "initialize":
                asked = parameters.get("protocolVersion")
                version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
                return {"protocolVersion": version, "serverInfo": SERVER, **self._description()}
            case "server/discover":
                return {"supportedVersions": [STATELESS_VERSION], **self._description()}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": self._tools.list_tools()}
            case "tools/call":
                name, arguments = parameters.get("name"), parameters.get("arguments") or {}
                if not isinstance(name, str) or not isinstance(arguments, dict):
                    raise RpcError(INVALID_PARAMS, "A call has a name and an object of arguments.")
                return self._tools.call_tool(name, arguments, request)
        raise RpcError(NO_SUCH_METHOD, "Method not found")

    def _description(self) -> Message:
        capabilities = {"tools": {"listChanged": False}}
        return {"capabilities": capabilities, "instructions": self._tools.instructions()}

    def _send(self, request_id: object, **outcome: Message) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": request_id, **outcome}, separators=(",", ":"))
        with self._writing, suppress(BrokenPipeError):
            print(line, flush=True)


def _object(message: Message, name: str) -> Message:
    value = message.get(name)
    return value if isinstance(value, dict) else {}
