"""The command that works on a task, and everything that it starts."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

GRACE_SECONDS = 10

# Waits for a pipe that only the runner holds open. If the runner is killed outright its lease
# will expire, so the command must not go on editing.
WATCHDOG = f"""
import os, signal, sys, time
os.read(0, 1)
os.killpg(int(sys.argv[1]), signal.SIGTERM)
for _ in range({GRACE_SECONDS * 10}):
    time.sleep(0.1)
    os.killpg(int(sys.argv[1]), 0)
os.killpg(int(sys.argv[1]), signal.SIGKILL)
"""


@contextmanager
def running(
    command: Sequence[str], text: str, environment: Mapping[str, str], output: int | None
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command, without a shell, with `text` as its input. Nothing outlives the block."""
    # A file, not a pipe: a command that never reads its input must not block the runner.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(text.encode())
        stdin.seek(0)
        process = subprocess.Popen(
            command, stdin=stdin, stdout=output, env=environment, start_new_session=True
        )
    with _watched(process):
        try:
            yield process
        finally:
            _stop(process)


@contextmanager
def _watched(process: subprocess.Popen[bytes]) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCHDOG, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _stop(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        deadline = time.monotonic() + GRACE_SECONDS
        # These errors mean that the group is gone, which is the aim.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
            while time.monotonic() < deadline:
                if process.poll() is not None:  # Only what it left behind is still there.
                    deadline = min(deadline, time.monotonic() + 1)
                os.killpg(process.pid, 0)
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
