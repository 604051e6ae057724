"""The command's output, which is passed on as it comes, and whose end explains a failure."""

import os
import re
import select
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from dibs.client.redaction import redact

KEPT_BYTES = 64 * 1024
NOTE_CHARACTERS = 4000
LONGEST_TOKEN = 8192
# No pipe holds more, so what comes after this is not from a command that has ended.
PIPE_BYTES = 1024 * 1024
TERMINAL_CODES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
)


class Relay:
    """Copies what is written to `inlet` to one of the runner's own streams, and keeps its end."""

    def __init__(self, target: int) -> None:
        self._target = target
        self._outlet, self.inlet = _channel_like(target)
        self._kept = b""
        self._size = 0
        self._thread = threading.Thread(target=self._copy, name="dibs-output", daemon=True)
        self._writing = False
        self._thread.start()

    def drain(self, gives_up: Callable[[], bool]) -> None:
        """Wait for the rest, but not for a process that got away and keeps the pipe open."""
        os.close(self.inlet)
        limit = self._size + PIPE_BYTES
        self._thread.join(1)
        while self._writing and self._size < limit and not gives_up():  # A slow reader.
            self._thread.join(0.2)

    def text(self, secrets: Collection[str]) -> str:
        text = TERMINAL_CODES.sub("", self._kept.decode(errors="replace"))
        text = redact(re.sub(r"\r\n?", "\n", text), secrets)
        if self._size > KEPT_BYTES:  # It may begin with a secret's end, which nothing matches.
            text = text[max([LONGEST_TOKEN, *map(len, secrets)]) :]
        return text.strip()

    def _copy(self) -> None:
        with suppress(OSError):  # This is how a terminal says that its other end is closed.
            while chunk := os.read(self._outlet, KEPT_BYTES):
                self._kept = (self._kept + chunk)[-KEPT_BYTES:]
                self._size += len(chunk)
                self._writing = True
                with suppress(OSError):  # A reader that has gone is no reason to fail the work.
                    _write_all(self._target, chunk)
                self._writing = False
        os.close(self._outlet)


class Output:
    """Both streams. Where they go to one place they share a relay, and so keep their order."""

    def __init__(self, stdout: int, stderr: int) -> None:
        self.stdout = Relay(stdout)
        self.stderr = self.stdout if os.path.sameopenfile(stdout, stderr) else Relay(stderr)
        self._relays = list(dict.fromkeys([self.stdout, self.stderr]))

    def drain(self, gives_up: Callable[[], bool]) -> None:
        for relay in self._relays:
            relay.drain(gives_up)

    def ending(self, secrets: Collection[str]) -> str:
        """The end of each stream, so that a noisy one cannot drown the other's last words."""
        texts = [text for relay in self._relays if (text := relay.text(secrets))]
        share = NOTE_CHARACTERS // max(len(texts), 1)
        return "\n".join(text if len(text) <= share else f"…{text[-share:]}" for text in texts)


def _channel_like(target: int) -> tuple[int, int]:
    """A terminal for a terminal: into a pipe, programs hold their output back and drop colour."""
    if sys.platform == "win32" or not os.isatty(target):
        return os.pipe()
    import termios
    import tty

    outlet, inlet = os.openpty()
    tty.setraw(inlet)
    termios.tcsetwinsize(inlet, termios.tcgetwinsize(target))
    return outlet, inlet


def _write_all(target: int, chunk: bytes) -> None:
    while chunk:
        try:
            chunk = chunk[os.write(target, chunk) :]
        except BlockingIOError:  # Node.js leaves the streams that it shares like this.
            select.select([], [target], [])
