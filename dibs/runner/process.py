"""The command that works on a task, and everything that it starts."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dibs.runner import groups, watchdog
from dibs.runner.output import Output
from dibs.runner.programs import Launch

_running: set["Command"] = set()
# Held from Ctrl-Z until `fg`, so that no attempt's thread starts or wakes a command in between.
_suspension = threading.RLock()
hurry = threading.Event()
"""Once it is set, a command that is being stopped is given no more time to tidy up."""


class Command:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.paused = False
        """Whether the last `wait` found it paused by a Ctrl-Z that is now over."""
        self._is_frozen = False
        self.pulse: int | None = None
        self.suspended_seconds = 0.0

    def wait(self, seconds: float) -> int | None:
        """The exit status, if there is one by then. The watchdog expects frequent calls."""
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(seconds)
        with _suspension:
            self.paused = self._is_frozen
            self._tell_watchdog()
        return None

    def pause(self) -> None:
        # Not SIGTSTP, which the system discards for a group that has no terminal.
        groups.send(groups.groups_of(self.process.pid), signal.SIGSTOP)
        self._is_frozen, self.paused = True, False
        self._tell_watchdog()

    def go_on(self) -> None:
        """Does nothing if it was paused anew since `wait`: its lease must be seen to again."""
        with _suspension:
            if self.paused:
                self._is_frozen = self.paused = False
                self._tell_watchdog()
                groups.send(groups.groups_of(self.process.pid), signal.SIGCONT)

    def stop(self) -> None:
        if sys.platform == "win32":
            self.process.kill()
        elif self._is_frozen:  # Woken to tidy up, it could go on working.
            groups.send(groups.groups_of(self.process.pid), signal.SIGKILL)
        else:
            groups.stop(self.process.pid, lambda: self.process.poll() is not None, hurry.is_set)
        self.process.wait()

    def _tell_watchdog(self) -> None:
        if self.pulse is not None:
            with suppress(OSError):
                os.write(self.pulse, watchdog.PAUSED if self._is_frozen else watchdog.RUNNING)


@contextmanager
def running(
    launch: Launch,
    output: Output,
    folder: Path,
    holders_environment: Mapping[str, str],
    locks: Sequence[int],
) -> Iterator[Command]:
    """Start a command, without a shell. Nothing outlives the block.

    Its watchdog asks the server with `holders_environment`, and keeps `locks` held while it lives.
    """
    # A file, not a pipe: a command that never reads its input must not block the runner.
    with tempfile.TemporaryFile() as stdin, _suspension:
        stdin.write(launch.stdin.encode())
        stdin.seek(0)
        process = subprocess.Popen(
            [_located(launch.argv[0], folder), *launch.argv[1:]],
            stdin=stdin,
            stdout=output.stdout.inlet,
            stderr=output.stderr.inlet,
            env=launch.environment,
            cwd=folder,
            start_new_session=True,
        )
        command = Command(process)
        _running.add(command)
    with ExitStack() as stack:
        try:
            if sys.platform != "win32":
                stack.enter_context(_watched(command, holders_environment, locks))
            yield command
        finally:
            command.stop()
            _running.discard(command)


def suspend(number: int, frame: object) -> None:
    """Handles Ctrl-Z. Each command stays paused until its attempt has seen to its lease."""
    with _suspension:
        commands = list(_running)
        for command in commands:
            command.pause()
        since = time.monotonic()
        os.kill(os.getpid(), signal.SIGSTOP)
        for command in commands:
            command.suspended_seconds += time.monotonic() - since


@contextmanager
def _watched(
    command: Command, environment: Mapping[str, str], locks: Sequence[int]
) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", watchdog.__name__, str(command.process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        pass_fds=locks,
        start_new_session=True,
    ) as process:
        assert process.stdin
        command.pulse = process.stdin.fileno()
        os.set_blocking(command.pulse, False)
        try:
            yield
        finally:
            with _suspension:  # Another thread may be given the same descriptor next.
                command.pulse = None
            process.kill()


def _located(program: str, folder: Path) -> str:
    """A script that is not in the repository is found from where the runner was started."""
    is_elsewhere = Path(program).name != program and not (folder / program).exists()
    return str(Path(program).absolute()) if is_elsewhere else program
