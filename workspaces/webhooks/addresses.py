"""Where the server may call, for a webhook or GitHub: public addresses, and allowed networks."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings

NAT64 = ip_network("64:ff9b::/96")
# Some supported versions of Python count parts of this as global.
PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


class BadDestination(ValueError):
    pass


def is_named_by_operator(text: str) -> bool:
    address = _unwrapped(ip_address(text))
    return any(address in network for network in settings.DIBS_WEBHOOK_NETWORKS)


def is_allowed(text: str) -> bool:
    address = _unwrapped(ip_address(text))
    if is_named_by_operator(text):
        return True
    if isinstance(address, IPv6Address) and address.is_site_local:
        return False
    special = address.is_multicast or address.is_reserved or address in PROTOCOL_ASSIGNMENTS
    return address.is_global and not special


def allowed_among(addresses: list[str]) -> list[str]:
    """Those of a host's addresses that may be connected to. Refuses a host that has none."""
    if allowed := [address for address in addresses if is_allowed(address)]:
        return allowed
    raise BadDestination(
        f"{addresses[0]} is not a public address. "
        "The server's operator can allow its network in DIBS_WEBHOOK_NETWORKS."
    )


def resolve(host: str, flags: int = 0) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [str(address[0]) for *_, address in found]


def check_url(url: str) -> None:
    """Refuse what the URL alone shows to be wrong. A name is judged each time it is resolved."""
    parts = urlsplit(url)
    if parts.username is not None:
        raise BadDestination("Leave the user and password out of it.")
    try:
        host, port = (parts.hostname or "").encode("idna").decode().rstrip("."), parts.port
    except ValueError:
        host, port = "", None
    if not host or port == 0:
        raise BadDestination("Its host or port is not valid.")
    if host.rpartition(".")[2] == "localhost":
        allowed_among(["127.0.0.1", "::1"])
        return
    try:
        # The resolver also reads such spellings as 0x7f.1, without asking anyone.
        literal = resolve(host, socket.AI_NUMERICHOST)
    except OSError:
        return
    allowed_among(literal)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one leads to, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
