"""One POST, to an address that the guard has passed, within a deadline.

HTTP libraries resolve the name again themselves, and time each read rather than the whole. So the
socket is made here. No redirect is followed, no proxy used, and the answer's body is never read.
"""

import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from workspaces.webhooks import addresses

TIMEOUT_SECONDS = 10.0
TOO_SLOW = "The receiver did not answer in time."


class NotSent(Exception):
    """There was no HTTP answer. The message says why."""


class Answer(NamedTuple):
    status: int
    retry_after: str


def post(url: str, body: bytes, headers: dict[str, str]) -> Answer:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        return _post(url, body, headers, deadline)
    except HTTPException:
        problem = "The receiver closed the connection, or did not answer in HTTP."
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or str(error)
    raise NotSent(TOO_SLOW if time.monotonic() >= deadline else problem)


def _post(url: str, body: bytes, headers: dict[str, str], deadline: float) -> Answer:
    parts = urlsplit(url)
    host, secure = parts.hostname or "", parts.scheme == "https"
    port = parts.port or (443 if secure else 80)
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    http = HTTPSConnection(host, port, context=tls()) if secure else HTTPConnection(host, port)
    with _connect(host, port, deadline) as plain, plain.dup() as handle, closing(http):
        alarm = threading.Timer(deadline - time.monotonic(), _hang_up, [handle])
        alarm.start()
        try:
            http.sock = tls().wrap_socket(plain, server_hostname=host) if secure else plain
            http.request("POST", quote(path, safe=punctuation), body, headers)
            with http.getresponse() as response:
                return Answer(response.status, response.getheader("Retry-After", "").strip())
        finally:
            alarm.cancel()


def _connect(host: str, port: int, deadline: float) -> socket.socket:
    *others, last = addresses.allowed_among(addresses.resolve(host))
    for address in others:
        with suppress(OSError):
            return _open(address, port, (deadline - time.monotonic()) / 2)
    return _open(last, port, deadline - time.monotonic())


def _open(address: str, port: int, seconds: float) -> socket.socket:
    opened = socket.create_connection((address, port), max(seconds, 0.01))
    opened.settimeout(TIMEOUT_SECONDS)
    return opened


def _hang_up(handle: socket.socket) -> None:
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)


@cache
def tls() -> ssl.SSLContext:
    return ssl.create_default_context()
