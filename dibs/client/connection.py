"""Opening an HTTP connection, through the environment's proxy where there is one."""

import http.client
import os
import re
from urllib.parse import SplitResult, unquote, urlsplit


def is_loopback(host: str | None) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", host or ""))


def open_connection(server: SplitResult) -> tuple[http.client.HTTPConnection, str, dict[str, str]]:
    """A connection, what to put before each path, and the headers to add to each request."""
    secure = server.scheme == "https"
    kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
    proxy = _proxy_for(server)
    if proxy is None:
        return kind(server.netloc), server.path, {}

    connection = kind(proxy.hostname or "", proxy.port or 80)
    headers = {}
    if proxy.username:
        from base64 import b64encode

        secret = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        headers["Proxy-Authorization"] = f"Basic {b64encode(secret.encode()).decode()}"
    if secure:
        connection.set_tunnel(server.netloc, headers=headers)
        return connection, server.path, {}
    return connection, server.geturl(), headers


def _proxy_for(server: SplitResult) -> SplitResult | None:
    name = f"{server.scheme}_proxy"
    proxy = os.environ.get(name) or os.environ.get(name.upper())
    if not proxy or is_loopback(server.hostname):
        return None
    from urllib.request import proxy_bypass  # Slow to import, and seldom needed.

    if proxy_bypass(server.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")
