"""The DIBS_* settings, read from the environment."""

import os
import secrets
import sqlite3
import ssl
import tempfile
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

from operations.postgresql.plans import Connection

NOTICE_A_LOST_SERVER = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
SQLITE_FILE = "dibs.sqlite3"
OLDEST_SQLITE = (3, 35)  # for RETURNING
CERTIFICATE_CHECKS = {
    "required": ssl.CERT_REQUIRED,
    "optional": ssl.CERT_OPTIONAL,
    "none": ssl.CERT_NONE,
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
    # The folder may be one that others use too, so only Dibs' own files are closed to them.
    for path in (*folder.glob(f"{SQLITE_FILE}*"), folder / "secret_key", folder / "migration.lock"):
        with suppress(OSError):  # missing, another user's, or on a read-only disk
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)
    return folder.resolve()


def secret_key(folder: Path) -> str:
    """DIBS_SECRET_KEY, or one generated on first use and kept in the home folder."""
    if given := text("DIBS_SECRET_KEY"):
        return _hard_to_guess(given, "DIBS_SECRET_KEY")
    path = folder / "secret_key"
    if not path.exists():
        # Linked into place when whole, so that processes starting together agree on one.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return _hard_to_guess(path.read_text().strip(), str(path))


def _hard_to_guess(key: str, source: str) -> str:
    """By the measure of Django's deployment check."""
    if len(key) < 50 or len(set(key)) < 5:
        raise ImproperlyConfigured(
            f"{source} must be 50 or more random characters. Make them with "
            "`openssl rand -hex 32`, or remove it to have a key generated."
        )
    return key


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


def broker(url: str) -> tuple[str, dict[str, Any] | None]:
    """Celery's address and TLS options. Left to itself, it would accept any certificate."""
    if not url:
        return "memory://localhost/", None
    address, _, query = url.partition("?")
    others = dict(parse_qsl(query))
    # Left in the URL, these would replace all of the options below.
    tls: dict[str, Any] = {name: others.pop(name) for name in [*others] if name.startswith("ssl_")}
    if not (tls or url.startswith("rediss://")):
        return url, None
    check = CERTIFICATE_CHECKS.get(
        tls.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    )
    if check is None:
        raise ImproperlyConfigured("DIBS_REDIS_URL: ssl_cert_reqs must be required or none.")
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in tls and not os.access(tls[name], os.R_OK):
            raise ImproperlyConfigured(f"DIBS_REDIS_URL: {name}: cannot read {tls[name]}.")
    any_name = check == ssl.CERT_NONE or tls.get("ssl_check_hostname", "").lower() == "false"
    tls |= {"ssl_cert_reqs": check, "ssl_check_hostname": not any_name}
    return f"{address}?{urlencode(others)}".removesuffix("?"), tls


def database(folder: Path) -> dict[str, Any]:
    url = text("DIBS_DATABASE_URL")
    if not url:
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
        return {
            "ENGINE": "operations.sqlite",
            "NAME": _sqlite_file(folder),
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
    pool: dict[str, Any] = {"min_size": 1, "max_size": size, "timeout": 5, "reconnect_timeout": 1}
    pool["connection_class"] = Connection
    config["OPTIONS"] = {**NOTICE_A_LOST_SERVER, **config.get("OPTIONS", {}), "pool": pool}
    return config | {"ENGINE": "operations.postgresql"}


def _sqlite_file(folder: Path) -> Path:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed, found = (
            ".".join(map(str, v)) for v in (OLDEST_SQLITE, sqlite3.sqlite_version_info)
        )
        raise ImproperlyConfigured(
            f"Dibs needs SQLite {needed} or later, and this Python has {found}. "
            "Use a Python with a later one, or set DIBS_DATABASE_URL to use PostgreSQL."
        )
    path = folder / SQLITE_FILE
    # SQLite would let everyone read it. Its -wal and -shm files take this one's mode.
    with suppress(OSError):  # it exists, or connecting will say what is wrong
        path.touch(0o600, exist_ok=False)
    return path
