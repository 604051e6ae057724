"""Connections that go only to addresses that the webhooks' guard has passed."""

from contextlib import suppress

import httpx2

from workspaces.webhooks import addresses
from workspaces.webhooks.transport import tls

NOT_ENCRYPTED = "A token goes over plain http only to a network in DIBS_WEBHOOK_NETWORKS."


class GuardedTransport(httpx2.HTTPTransport):
    """It connects to the address that was judged, so the name cannot be resolved to another."""

    def __init__(self) -> None:
        super().__init__(verify=tls())
        self._answering: dict[str, str] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        known = self._answering.get(host)
        *others, last = [known] if known else _addresses_for(host, request.url.scheme)
        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return self._send(request, host, address)
        return self._send(request, host, last)

    def _send(self, request: httpx2.Request, host: str, address: str) -> httpx2.Response:
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host},
        )
        response = super().handle_request(pinned)
        self._answering[host] = address
        return response


def _addresses_for(host: str, scheme: str) -> list[str]:
    allowed = addresses.allowed_among(addresses.resolve(host))
    if scheme == "https":
        return allowed
    if trusted := [address for address in allowed if addresses.is_named_by_operator(address)]:
        return trusted
    raise addresses.BadDestination(NOT_ENCRYPTED)
