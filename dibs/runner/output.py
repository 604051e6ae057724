"""The command's output, which is passed on as it comes, and whose end explains a failure."""

import codecs
import os
import re
import select
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from dibs.client.redaction import redact
from dibs.runner.programs import Transcript

KEPT_BYTES = 64 * 1024
NOTE_CHARACTERS = 4000
LONGEST_TOKEN = 8192
# No pipe holds more, so what comes after this is not from a command that has ended.
PIPE_BYTES = 1024 * 1024
TERMINAL_CODES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
)

# Is given the output as text, from a thread for each stream. It must not block.
Listener = Callable[[str], object]


class Relay:
    """Copies what is written to `inlet` to one of the runner's own streams, and keeps its end."""

    def __init__(
        self,
        target: int | None,
        render: Callable[[bytes], bytes],
        listeners: Collection[Listener],
        *,
        is_verbatim: bool,
    ) -> None:
        self._target = target
        self._render = render
        self._listeners = listeners
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._outlet, self.inlet = _channel_like(target if is_verbatim else None)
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
                self._pass_on(chunk)
        self._pass_on(b"")
        os.close(self._outlet)

    def _pass_on(self, chunk: bytes) -> None:
        self._writing = True
        shown = self._render(chunk)
        self._kept = (self._kept + shown)[-KEPT_BYTES:]
        self._size += len(shown)
        if text := self._decoder.decode(shown, final=not chunk):
            for listener in self._listeners:
                listener(text)
        if self._target is not None:
            with suppress(OSError):  # A reader that has gone is no reason to fail the work.
                _write_all(self._target, shown)
        self._writing = False


class Output:
    """Both streams. Where they go to one place they share a relay, and so keep their order.

    A stream whose target is None goes to the listeners alone.
    """

    def __init__(
        self,
        stdout: int | None,
        stderr: int | None,
        transcript: Transcript | None = None,
        listeners: Collection[Listener] = (),
    ) -> None:
        transcript = transcript or Transcript()
        relay = partial(Relay, listeners=listeners, is_verbatim=transcript.is_verbatim)
        self.stdout = relay(stdout, transcript.read_stdout)
        is_shared = transcript.is_verbatim and _is_one_place(stdout, stderr)
        self.stderr = self.stdout if is_shared else relay(stderr, transcript.read_stderr)
        self._relays = list(dict.fromkeys([self.stdout, self.stderr]))

    def drain(self, gives_up: Callable[[], bool]) -> None:
        for relay in self._relays:
            relay.drain(gives_up)

    def ending(self, secrets: Collection[str]) -> str:
        """The end of each stream, so that a noisy one cannot drown the other's last words."""
        texts = [text for relay in self._relays if (text := relay.text(secrets))]
        share = NOTE_CHARACTERS // max(len(texts), 1)
        return "\n".join(text if len(text) <= share else f"…{text[-share:]}" for text in texts)


def _is_one_place(one: int | None, other: int | None) -> bool:
    return one == other if one is None or other is None else os.path.sameopenfile(one, other)


def _channel_like(target: int | None) -> tuple[int, int]:
    """A terminal for a terminal: into a pipe, programs hold their output back and drop colour."""
    if sys.platform == "win32" or target is None or not os.isatty(target):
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
