"""Small private files that several processes share. The hook uses this, so imports are few."""

from __future__ import annotations

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def user_folder(*parts: str) -> str:
    """A path under `~/.config/dibs`. Editors strip XDG_* from what they start, so it is fixed."""
    return os.path.join(os.path.expanduser("~"), ".config", "dibs", *parts)


def read_json(path: str) -> dict[str, Any]:
    """The object in a file; empty when the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            content = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def write_json(path: str, content: dict[str, Any]) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(open_private(draft), "w", encoding="utf-8") as file:
            json.dump(content, file, indent=1)
        os.replace(draft, path)
    except OSError:
        remove(draft)  # On a full disk every try would leave one more.
        raise


def open_private(path: str) -> int:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return


class FileLock:
    """An exclusive lock that the system drops when its process dies, however it dies."""

    def __init__(self, path: str, wait: float = 5) -> None:
        self.path = path
        self.wait = wait

    def __enter__(self) -> FileLock:
        self._descriptor = open_private(self.path)
        deadline = time.monotonic() + self.wait
        while not _try_lock(self._descriptor):
            if time.monotonic() >= deadline:
                os.close(self._descriptor)
                raise TimeoutError(f"Another process keeps {self.path} locked.")
            time.sleep(0.005)
        return self

    def fileno(self) -> int:
        """A process that inherits it holds the lock too."""
        return self._descriptor

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)


def is_locked(path: str) -> bool:
    try:
        with FileLock(path, wait=0):
            return False
    except OSError:
        return True


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
