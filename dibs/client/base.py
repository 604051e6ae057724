"""The part of the client that can call any operation by name."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from dibs.client.errors import DibsError
from dibs.client.logins import find_login, setting
from dibs.client.routes import API, READ_BY_POST, ROUTES, Route
from dibs.client.transport import Progress, Transport, Upload

if TYPE_CHECKING:
    from dibs.client.held_lease import HeldLease
    from dibs.client.schema import Described

UPLOAD_TIME = 900
# The server shortens these itself, but only in a request that is within its limit of 1 MB.
MACHINE_TEXTS = ("note", "question", "message", "trace")
KEPT_AT_EACH_END = 40_000


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        agent: str | None = None,
        session_id: str | None = None,
        client: str = "dibs-python",
        timeout: float = 30,
        retries: int = 3,
    ) -> None:
        """What is left out comes from DIBS_URL, DIBS_KEY and DIBS_SESSION, or from `dibs login`.

        Without a session id, each client is a session, and so a holder, of its own.
        """
        self.login = find_login(url, key, agent)
        self.session_id = session_id or setting("DIBS_SESSION") or f"py-{os.urandom(6).hex()}"
        self.client = client
        self.transport = Transport(self.login.url, self.login.key, timeout, retries)
        self.held: dict[str, HeldLease] = {}
        """The leases of the `with` blocks that are running, by task."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.close()

    def with_limits(self, *, timeout: float, retries: int) -> Self:
        """The same holder, with other patience and connections of its own."""
        return type(self)(
            self.login.url,
            self.login.key,
            session_id=self.session_id,
            client=self.client,
            timeout=timeout,
            retries=retries,
        )

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Call any operation with these arguments alone. A retried write has no second effect."""
        route = self.route(operation)
        in_query = route.method in ("GET", "DELETE")
        path, body = route.locate(shortened(arguments), in_query=in_query)
        headers = {}
        if route.method != "GET" and operation != READ_BY_POST and "request_id" not in arguments:
            headers["Idempotency-Key"] = new_request_id()
        return self.transport.json(
            route.method,
            path,
            None if in_query else body,
            headers=headers,
            extra_time=UPLOAD_TIME if operation == "sync_github" else waiting_time(arguments),
        )

    def upload(
        self, operation: str, file: BinaryIO, on_sent: Progress | None = None, /, **arguments: Any
    ) -> Any:
        """Call an operation whose body is a file, which is streamed and must be seekable."""
        route = self.route(operation)
        path, _ = route.locate(arguments, in_query=True)
        headers = {} if "request_id" in arguments else {"Idempotency-Key": new_request_id()}
        return self.transport.json(
            route.method, path, Upload(file, on_sent), headers=headers, extra_time=UPLOAD_TIME
        )

    def download(self, operation: str, /, **arguments: Any) -> bytes:
        """Call an operation whose reply is a file."""
        path, _ = self.route(operation).locate(arguments, in_query=True)
        headers = {"Accept": "*/*"}
        return self.transport.request("GET", path, headers=headers, extra_time=UPLOAD_TIME).body

    def route(self, operation: str) -> Route:
        return ROUTES.get(operation) or self.describe(operation).route

    def describe(self, operation: str) -> Described:
        if operation not in self.operations:
            from difflib import get_close_matches

            similar = " or ".join(get_close_matches(operation, self.operations))
            hint = f" Did you mean {similar}?" if similar else ""
            raise DibsError(f"The server has no operation named {operation}.{hint}")
        return self.operations[operation]

    @cached_property
    def operations(self) -> dict[str, Described]:
        """Every operation that the server offers, by name."""
        from dibs.client.schema import described_operations

        accept = {"Accept": "application/json, */*"}
        return described_operations(
            self.transport.json("GET", f"{API}/openapi.json", headers=accept)
        )


def new_request_id() -> str:
    return os.urandom(16).hex()


def waiting_time(arguments: dict[str, Any]) -> float:
    """How long the server was asked to wait for work before it answers."""
    seconds = arguments.get("wait_seconds")
    return min(max(seconds, 0), 60) if isinstance(seconds, int | float) else 0


def shortened(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with the middle of any huge note or trace left out."""
    return arguments | {
        name: f"{text[:KEPT_AT_EACH_END]}\n…\n{text[-KEPT_AT_EACH_END:]}"
        for name in MACHINE_TEXTS
        if isinstance(text := arguments.get(name), str) and len(text) > 2 * KEPT_AT_EACH_END
    }


def given(**arguments: Any) -> dict[str, Any]:
    """The arguments that have a value."""
    return {name: value for name, value in arguments.items() if value is not None}
