"""HTTP with timeouts and retries. Callers make every request safe to send twice.

It stands on http.client: loading httpx2 doubles the time of a short command, and urllib.request
can neither keep a connection alive nor hang up on a call that waits.
"""

import http.client
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import urlsplit

from dibs import __version__
from dibs.client.connection import open_connection
from dibs.client.errors import DibsError, Refused, Unreachable

RETRIED_STATUSES = {429, 502, 503, 504}
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 60
CONNECT_TIMEOUT = 10
CHUNK_BYTES = 256 * 1024

Progress = Callable[[int], None]


class Upload(NamedTuple):
    """A seekable file as a request's body. `progress` is told how many bytes have gone."""

    file: BinaryIO
    progress: Progress | None = None

    def chunks(self) -> Iterator[bytes]:
        self.file.seek(0)
        while chunk := self.file.read(CHUNK_BYTES):
            yield chunk
            if self.progress:
                self.progress(self.file.tell())


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Transport:
    """Keeps one connection alive per thread. Redirects are not followed: they would get the key."""

    def __init__(self, url: str, key: str, timeout: float, retries: int) -> None:
        self.url = url
        self.timeout = timeout
        self.retries = retries
        self._headers = {"Authorization": f"Bearer {key}", "User-Agent": f"dibs/{__version__}"}
        self._local = threading.local()
        self._aborted = threading.Event()
        self._connections: list[http.client.HTTPConnection] = []

    def json(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        response = self.request(method, path, body, **options)
        try:
            return json.loads(response.body or b"{}")
        except ValueError:
            raise DibsError(f"{self.url} answers, but not as Dibs does. Check the URL.") from None

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        headers: dict[str, str] | None = None,
        extra_time: float = 0,
    ) -> Response:
        """Send `body` (an Upload, or anything as JSON) and return a 2xx response, or raise."""
        headers = {**self._headers, "Accept": "application/json", **(headers or {})}
        if isinstance(body, Upload):
            headers["Content-Type"] = "application/octet-stream"
            headers["Content-Length"] = str(body.file.seek(0, os.SEEK_END))
        elif body is not None:
            headers["Content-Type"] = "application/json"
            body = _as_json(body)

        for attempt in range(self.retries + 1):
            pause = FIRST_PAUSE * 2**attempt
            try:
                response = self._exchange(method, path, body, headers, self.timeout + extra_time)
            except (OSError, http.client.HTTPException) as cause:
                reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
                error: DibsError = Unreachable(f"Cannot reach Dibs at {self.url}: {reason}.")
            else:
                if response.status < 300:
                    return response
                error = self._error_for(response)
                if response.status not in RETRIED_STATUSES:
                    break
                asked = response.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else pause
            if attempt == self.retries or self._aborted.wait(min(pause, LONGEST_PAUSE)):
                break
        raise error

    def abort(self) -> None:
        """From another thread: hang up on the calls in progress, and make no more."""
        self._aborted.set()
        for connection in self._connections:
            with suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def _exchange(
        self, method: str, path: str, body: Any, headers: dict[str, str], timeout: float
    ) -> Response:
        if self._aborted.is_set():
            raise ConnectionAbortedError("the call was cancelled")
        if not hasattr(self._local, "opened"):
            self._local.opened = open_connection(urlsplit(self.url))
            self._connections.append(self._local.opened[0])
        connection, prefix, proxy_headers = self._local.opened
        reused = connection.sock is not None
        try:
            if not reused:
                connection.timeout = min(timeout, CONNECT_TIMEOUT)
                connection.connect()
            connection.sock.settimeout(timeout)
            content = body.chunks() if isinstance(body, Upload) else body
            # A server that refuses a large body may hang up early. Its reply is still to be read.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, prefix + path, content, headers | proxy_headers)
            reply = connection.getresponse()
            return Response(reply.status, reply.headers, reply.read())
        except BaseException as error:
            connection.close()
            if reused and isinstance(error, ConnectionError):  # The server closed it while idle.
                return self._exchange(method, path, body, headers, timeout)
            raise

    def _error_for(self, response: Response) -> DibsError:
        with suppress(ValueError):
            problem = json.loads(response.body)
            if isinstance(problem, dict) and "code" in problem and "detail" in problem:
                return Refused(problem | {"status": response.status})
        if response.status < 400:
            moved_to = response.headers.get("Location", "another address")
            return DibsError(f"{self.url} redirects to {moved_to}. Log in at the final address.")
        if response.status == 413:
            return DibsError(
                f"The request is too large for a proxy in front of Dibs at {self.url} (HTTP 413). "
                "Raise the proxy's limit on a request's body, such as nginx's client_max_body_size."
            )
        if response.status in (408, 429):
            return Unreachable(
                f"A proxy in front of Dibs at {self.url} answered HTTP {response.status}: the "
                f"request was {'too slow' if response.status == 408 else 'over its rate limit'}."
            )
        if response.status >= 500:
            return Unreachable(f"{self.url} failed with HTTP {response.status}.")
        return DibsError(
            f"{self.url} answered HTTP {response.status}, and not as Dibs does. "
            "Check the URL, and DIBS_PUBLIC_URL on the server."
        )


def _as_json(body: Any) -> bytes:
    """UTF-8, since escapes can triple the size. Only half an emoji has to be escaped."""
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")
