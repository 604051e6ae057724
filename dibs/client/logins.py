"""Stored keys, and the choice of one. A key is only ever sent to the URL it was stored with."""

import hashlib
import os
from typing import NamedTuple
from urllib.parse import urlsplit

from dibs import files
from dibs.client.errors import DibsError

DEFAULT_URL = "http://127.0.0.1:8000"


class Login(NamedTuple):
    url: str
    key: str
    agent: str | None = None

    def __repr__(self) -> str:
        return f"Login(url={self.url!r}, agent={self.agent!r})"

    @property
    def identity(self) -> str:
        """Stands for this login in files that must hold no key. It outlives a change of key."""
        name = (self.agent or "").casefold() or self.key
        return hashlib.sha256(f"{self.url} {name}".encode()).hexdigest()[:16]


def logins_path() -> str:
    return files.user_folder("logins.json")


def stored_logins() -> list[Login]:
    """Every stored login, the default first."""
    try:
        return [Login(**entry) for entry in files.read_json(logins_path()).get("logins", [])]
    except TypeError:
        return []


def store_login(login: Login, *, default: bool) -> None:
    with files.FileLock(logins_path() + ".lock"):
        stored = stored_logins()
        others = [other for other in stored if other.identity != login.identity]
        first = default or (bool(stored) and stored[0].identity == login.identity)
        _write([login, *others] if first else [*others, login])


def forget_login(login: Login) -> None:
    with files.FileLock(logins_path() + ".lock"):
        _write([other for other in stored_logins() if other.identity != login.identity])


def _write(logins: list[Login]) -> None:
    files.write_json(logins_path(), {"logins": [login._asdict() for login in logins]})


def find_login(url: str | None = None, key: str | None = None, agent: str | None = None) -> Login:
    """The login to use: arguments first, then the environment, then what `dibs login` stored."""
    url = url or setting("DIBS_URL")
    url = normal_url(url) if url else None
    if not key and not agent:
        key, agent = setting("DIBS_KEY"), setting("DIBS_AGENT")
    stored = [login for login in stored_logins() if url in (None, login.url)]

    if key:
        key = checked_key(key)
        known = next((login for login in stored if login.key == key), None)
        return known or Login(url or (stored[0].url if stored else DEFAULT_URL), key)
    for login in stored:
        if not agent or (login.agent or "").casefold() == agent.casefold():
            return login
    wanted = (f" for the agent {agent}" if agent else "") + (f" at {url}" if url else "")
    if not stored and (elsewhere := sorted({login.url for login in stored_logins()})):
        wanted += f", only at {' and '.join(elsewhere)}. Check the URL"
    login_command = f"dibs login {url or 'URL'}" + (f" --agent {agent}" if agent else "")
    raise DibsError(f"No key is stored{wanted}. Run `{login_command}`, or set DIBS_KEY.")


def setting(name: str) -> str | None:
    """An environment variable. Editors pass an unset one on as its placeholder, `${NAME}`."""
    value = os.environ.get(name, "").strip()
    return value if value and not (value.startswith("$") and name in value) else None


def checked_key(key: str) -> str:
    key = key.strip().lstrip("\ufeff")
    if not _is_one_word(key):
        raise DibsError("That is not a Dibs key. `dibs key add` on the server prints one.")
    return key


def normal_url(text: str) -> str:
    """The server's root, from the ways in which people type or paste its address."""
    text = text.strip()
    if "://" not in text:
        text = f"{'http' if _is_local(text) else 'https'}://{text}"
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in ("http", "https") and host and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username or not _is_one_word(parts.path + parts.netloc):
        raise DibsError(f"That is not the address of a server. It should look like {DEFAULT_URL}.")
    path = parts.path.rstrip("/")
    for ending in ("/api/v1", "/mcp", "/board"):
        path = path.removesuffix(ending)
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def _is_local(address: str) -> bool:
    return address.startswith(("localhost", "127.", "[::1]"))


def _is_one_word(text: str) -> bool:
    return bool(text) and text.isascii() and text.isprintable() and " " not in text
