"""The DIBS_* settings, read from the environment."""

import os
import secrets
import tempfile
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

NOTICE_A_LOST_SERVER = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def number(name: str, default: int) -> int:
    given = text(name)
    if given and not (given.isascii() and given.isdigit()):
        raise ImproperlyConfigured(f"{name} must be a whole number, not {given!r}.")
    return int(given) if given else default


def choice(name: str, *choices: str) -> str:
    """The first choice is the default."""
    given = text(name).lower() or choices[0]
    if given not in choices:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(choices)}, not {given!r}.")
    return given


def days(name: str, default: int) -> int:
    """Beyond a century is for ever, and would overflow a date."""
    given = number(name, default)
    return given if given <= 36_500 else 0


def networks(name: str, default: str = "") -> list[IPv4Network | IPv6Network]:
    listed = (text(name) or default).replace(",", " ").split()
    try:
        return [ip_network(given, strict=False) for given in listed]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must be like 10.0.0.0/8,127.0.0.1: {error}.") from None


def home() -> Path:
    folder = Path(text("DIBS_HOME") or user_data_path("dibs", appauthor=False)).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"DIBS_HOME: cannot use {folder}: {error.strerror}.") from None
    return folder.resolve()


def secret_key(folder: Path) -> str:
    """DIBS_SECRET_KEY, or one generated on first use and kept in the home folder."""
    if given := text("DIBS_SECRET_KEY"):
        return given
    path = folder / "secret_key"
    if not path.exists():
        # Linked into place when whole, so that processes starting together agree on one.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def public_url() -> SplitResult | None:
    if not (given := text("DIBS_PUBLIC_URL")):
        return None
    with suppress(ValueError):  # a malformed host or port
        url = urlsplit(given.rstrip("/"))
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.path:
            return url
    raise ImproperlyConfigured(
        f"DIBS_PUBLIC_URL must be like https://dibs.example.com, with no path, not {given!r}."
    )


def redis_url() -> str:
    """With any value at all, `dibs serve` leaves its background work to others."""
    url = text("DIBS_REDIS_URL")
    if url and not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise ImproperlyConfigured(
            "DIBS_REDIS_URL must start with redis://. Leave it unset to run without Redis."
        )
    return url


def database(folder: Path) -> dict[str, Any]:
    url = text("DIBS_DATABASE_URL")
    if not url:
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
        return {
            "ENGINE": "operations.sqlite",
            "NAME": folder / "dibs.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas},
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DIBS_DATABASE_URL must start with postgresql://. Leave it unset to use SQLite."
        )
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError:
        raise ImproperlyConfigured(
            "DIBS_DATABASE_URL is not a valid URL. Percent-encode symbols in its password."
        ) from None
    size = max(1, number("DIBS_DATABASE_POOL", 16))
    # The pool's pauses between reconnections double, so it gives up early and starts afresh.
    pool = {"min_size": 1, "max_size": size, "timeout": 5, "reconnect_timeout": 1}
    config["OPTIONS"] = {**NOTICE_A_LOST_SERVER, **config.get("OPTIONS", {}), "pool": pool}
    return config | {"ENGINE": "operations.postgresql"}
