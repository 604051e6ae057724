"""One session's file: its id, its holds, and whether a process still stands behind it."""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from dibs import files
from dibs.plugin import MAILBOX, MESSAGES
from dibs.plugin.checkout import Checkout, is_holding, read_session, write_session
from dibs.plugin.mailbox import Mailbox

if TYPE_CHECKING:
    from dibs.plugin.records import HoldKind, SessionKind, SessionRecord

KINDS: tuple[HoldKind, HoldKind] = ("leases", "claims")
KEPT_ENDED_HOLDS = 20
KEPT_IDLE_SECONDS = 24 * 3600


class Session:
    def __init__(
        self, checkout: Checkout, identity: str, session_id: str, kind: SessionKind
    ) -> None:
        self.checkout = checkout
        self.identity = identity
        self.id = session_id
        self.kind = kind
        self.editor = ""
        self.path = os.path.join(checkout.folder, f"{digest(identity, session_id)}.json")
        self._changing = threading.Lock()
        self._unsaved = ""

    @classmethod
    def for_command(cls, checkout: Checkout, identity: str, name: str | None) -> Session:
        if name:
            return cls(checkout, identity, name, "named")
        return cls(checkout, identity, f"cli-{checkout_id(checkout)}", "shell")

    @classmethod
    def for_process(
        cls, checkout: Checkout, identity: str, name: str | None, prefix: str
    ) -> Session:
        if name:
            return cls(checkout, identity, name, "named")
        return cls(checkout, identity, f"{prefix}-{os.urandom(6).hex()}", "process")

    def read(self) -> SessionRecord:
        if unsaved := self._unsaved:
            return json.loads(unsaved)
        return read_session(self.path) or {
            "session_id": self.id,
            "kind": self.kind,
            "identity": self.identity,
            "folder": self.checkout.folder,
            "editor": self.editor,
            "checked_at": 0,
            "leases": {},
            "claims": {},
        }

    @property
    def mailbox(self) -> Mailbox:
        """Under `dibs run` it is the runner's, which may be in another worktree."""
        of_runner = os.environ.get("DIBS_SESSION") == self.id and os.environ.get(MESSAGES)
        return Mailbox(of_runner) if of_runner else Mailbox.of_session(self.path)

    def workplace(self) -> Checkout:
        """Where the agent edits. It may have left its editor here, for another worktree."""
        worktree = self.read().get("worktree")
        return Checkout(worktree) if worktree and os.path.isdir(worktree) else self.checkout

    def branch_to_report(self, task_id: str) -> str | None:
        """Where the session works, unless one of its own calls has named a branch for the task."""
        is_named = self.read()["leases"].get(task_id, {}).get("branch_named")
        return None if is_named else self.workplace().branch()

    @contextmanager
    def change(self) -> Iterator[SessionRecord]:
        """Edit the record under the checkout's lock.

        Where the file cannot be written (a sandbox may protect `.git`) the record is kept in
        memory: the call that it describes still stands, and its lease still needs renewing.
        """
        with self._changing, ExitStack() as stack:
            with suppress(OSError):
                stack.enter_context(self.checkout.lock())
            record = self.read()
            yield record
            _forget_old_holds(record)
            try:
                if not os.path.exists(self.path):
                    self._remove_idle_sessions()
                write_session(self.path, record)
                self._unsaved = ""
            except OSError:
                self._unsaved = json.dumps(record)

    @contextmanager
    def living(self) -> Iterator[None]:
        """Mark the session as having a live process until the block ends or the process dies."""
        mark = f"{self.path}.{os.urandom(4).hex()}.alive"
        with ExitStack() as stack:
            stack.callback(files.remove, mark)
            with suppress(OSError), self.checkout.lock():
                for other in _marks(self.checkout.folder, ""):
                    if not files.is_locked(other):  # Left by a process that was killed.
                        files.remove(other)
                stack.enter_context(files.FileLock(mark))
            try:
                yield
            finally:
                if self.kind == "process" and not is_holding(self.read()):
                    files.remove(self.path)

    def _remove_idle_sessions(self) -> None:
        """Keep the folder small: the hook reads every file in it."""
        for path, record in self.checkout.sessions().items():
            idle = time.time() - os.path.getmtime(path) > KEPT_IDLE_SECONDS
            if idle and not is_holding(record) and not is_alive(path):
                files.remove(path)
        for name in os.listdir(self.checkout.folder):
            path = os.path.join(self.checkout.folder, name)
            if name.endswith(MAILBOX) and not os.path.exists(path.removesuffix(MAILBOX)):
                import shutil

                shutil.rmtree(path, ignore_errors=True)


def is_alive(path: str) -> bool:
    """Whether a process holds one of the session's marks. Unlike a pid, a lock is never reused."""
    return any(map(files.is_locked, _marks(*os.path.split(path))))


def is_orphan(path: str, record: SessionRecord) -> bool:
    return record["kind"] == "process" and not is_alive(path)


def _marks(folder: str, prefix: str) -> list[str]:
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    return [os.path.join(folder, n) for n in names if n.startswith(prefix) and n.endswith(".alive")]


def _forget_old_holds(record: SessionRecord) -> None:
    for kind in KINDS:
        holds = record[kind]
        over = sorted(
            (hold["ended_at"], name) for name, hold in holds.items() if "ended_at" in hold
        )
        for _, name in over[:-KEPT_ENDED_HOLDS]:
            del holds[name]


def checkout_id(checkout: Checkout) -> str:
    """The same for every command typed in this checkout, and for no copy of the checkout."""
    path = os.path.join(checkout.folder, "seed")
    seed = files.read_json(path).get("seed")
    if not seed:
        try:
            with checkout.lock():
                seed = files.read_json(path).get("seed") or os.urandom(16).hex()
                files.write_json(path, {"seed": seed})
        except OSError:
            import socket

            seed = socket.gethostname()
    return digest(seed, checkout.folder)[:12]


def digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\n".join(parts))).hexdigest()[:20]
