"""Keeps the server's footprint of a session's holds up to date."""

import re
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from dibs.client import Client
from dibs.footprints.making import footprint_of_branch, make_footprint, stamp
from dibs.footprints.shape import Footprint
from dibs.plugin.checkout import Checkout
from dibs.plugin.session import KINDS, Session, checkout_id, digest

EVERY_SECONDS = 4
PAUSE_PER_SECOND_OF_WORK = 10
"""So that watching a huge checkout takes a tenth of one core at most."""
ASK_AGAIN_SECONDS = 60
"""Though nothing has changed here: the project's setting may have, or the server's data."""
REQUEST_SECONDS = 10
CLOSING_SECONDS = 2
COMMIT = re.compile(r"[0-9a-f]{7,64}")


def only_advice() -> suppress:
    """No fault in sending may stop a hand-in, or the next try. `dibs overlaps` shows it."""
    return suppress(Exception)


class Sender:
    """For one session. Its methods raise DibsError or OSError, and the last footprint stands."""

    def __init__(self, client: Client, session_id: str) -> None:
        self._client, self._session_id = client, session_id
        self._default_branch = ""
        self._is_off = False
        self._settled: object = None
        self._asked_at = 0.0

    def send_if_changed(self, folder: str | Path, held: Sequence[str], grants: object = "") -> None:
        """`grants` is anything that differs once these have been taken again."""
        is_recent = time.monotonic() - self._asked_at < ASK_AGAIN_SECONDS
        current = "" if self._is_off and is_recent else stamp(folder, self._default_branch)
        state = (current, str(folder), held, grants)
        if is_recent and state == self._settled:
            return
        assumed = self._default_branch
        status = self._status(held) if current or self._is_off else {}
        if status and status["held"] and not self._is_off:
            if self._default_branch != assumed or not current:
                current = stamp(folder, self._default_branch)
            if status["stamp"] != current:
                self._send_checkout(folder, held, stamp=current)
        self._settled = ("" if self._is_off else current, *state[1:])

    def send_and_list(self, folder: str | Path, held: Sequence[str]) -> dict[str, Any]:
        self._status(held)
        if self._is_off:
            return {"items": [], "turned_off": True}
        current = stamp(folder, self._default_branch)
        reply = self._send_checkout(folder, held, stamp=current, list_overlaps=True)
        return reply or {"items": [], "outside_git": True}

    def send_branch(self, folder: str | Path, held: str, branch: str, commit: str) -> None:
        is_wanted = self._status([held])["held"] and not self._is_off
        if is_wanted and (footprint := footprint_of_branch(folder, commit, self._default_branch)):
            self._send(footprint, [held], branch=branch)

    def _status(self, held: Sequence[str]) -> dict[str, Any]:
        status: dict[str, Any] = self._client.call(
            "get_footprint_status", session_id=self._session_id, held=list(held)
        )
        self._default_branch, self._is_off = status["default_branch"] or "", status["turned_off"]
        self._asked_at = time.monotonic()
        return status

    def _send_checkout(self, folder: str | Path, held: Sequence[str], **more: Any) -> Any:
        if not (footprint := make_footprint(folder, self._default_branch)):
            return None
        checkout = Checkout(str(folder))
        # Containers made from one image have the same folder, with the same id.
        name = digest(socket.gethostname(), checkout_id(checkout))
        return self._send(footprint, held, branch=checkout.branch(), checkout=name, **more)

    def _send(self, footprint: Footprint, held: Sequence[str], **more: Any) -> Any:
        whose = {"session_id": self._session_id, "held": list(held), "request_id": None}
        return self._client.call("report_footprint", footprint=footprint, **whose, **more)


def held_in(session: Session) -> dict[str, object]:
    """The tasks and targets that were taken in the session's checkout, each with its grant."""
    record = session.read()
    return {
        name: hold.get("generation") or hold.get("claim_id")
        for kind in KINDS
        for name, hold in record[kind].items()
        if hold["state"] == "held" and hold["session_id"] == session.id
    }


def send_for(session: Session, sender: Sender) -> None:
    with only_advice():
        if held := held_in(session):
            sender.send_if_changed(session.workplace().root, list(held), held)


def send_before(session: Session, sender: Sender, arguments: Mapping[str, Any]) -> None:
    """Before a call, which may hand in a branch that is no longer checked out."""
    checkout = session.workplace()
    task_id, branch, commit = (arguments.get(name) for name in ("task_id", "branch", "commit"))
    if not (task_id and branch and branch != checkout.branch()):
        send_for(session, sender)
    elif COMMIT.fullmatch(str(commit)):
        with only_advice():
            sender.send_branch(checkout.root, task_id, branch, str(commit))


class Watch:
    """Calls `send` every few seconds for the length of a `with` block, in a thread of its own."""

    def __init__(self, send: Callable[[], None]) -> None:
        self._send = send
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="dibs-footprints", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        took = 0.0
        while not self._stop.wait(min(max(EVERY_SECONDS, took), ASK_AGAIN_SECONDS)):
            began = time.monotonic()
            self._send()
            took = (time.monotonic() - began) * PAUSE_PER_SECOND_OF_WORK
