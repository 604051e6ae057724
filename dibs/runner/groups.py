"""Signals for a command and everything that it started. The command leads a session of its own."""

import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 10


def groups_of(leader: int) -> set[int]:
    """The command's process group, and those that it started, as `timeout` and shells do."""
    processes = list(_processes())
    # By session, not by pid: once the command is gone, a stranger may be given its pid.
    family = {pid for pid, _, _, session in processes if session == leader}
    while children := {pid for pid, parent, _, _ in processes if parent in family} - family:
        family |= children
    return {leader} | {group for pid, _, group, _ in processes if pid in family}


def send(groups: Iterable[int], number: int) -> set[int]:
    """Signal each group, and return those that are still there."""
    reached = set()
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.add(group)
    return reached


def stop(
    leader: int,
    has_exited: Callable[[], bool] = lambda: False,
    is_hurried: Callable[[], bool] = lambda: False,
) -> None:
    groups = send(groups_of(leader), signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while groups and time.monotonic() < deadline and not is_hurried():
        if has_exited():  # Only what it left behind is still there.
            deadline = min(deadline, time.monotonic() + 1)
        time.sleep(0.02)
        groups = send(groups, 0)
    send(groups, signal.SIGKILL)


def _processes() -> Iterator[tuple[int, int, int, int]]:
    """Each process with its parent, group and session. Only Linux tells."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            fields = (folder / "stat").read_bytes().rpartition(b") ")[2].split()
            parent, group, session = map(int, fields[1:4])
            yield int(folder.name), parent, group, session
