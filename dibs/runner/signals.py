"""What signals mean to a runner. Its main thread handles them, and runs no command itself."""

import signal
import threading
import time
from collections.abc import Callable

from dibs.runner import process

SAVING_SECONDS = 10
"""How long a runner that is hurried still waits for work to be saved and released."""


class Signals:
    def __init__(self, on_stop: Callable[[], None]) -> None:
        """`on_stop` is called in a thread of its own."""
        self.received = 0
        self.interrupted = threading.Event()
        self._on_stop = on_stop
        self._hurried_at: float | None = None
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, process.suspend if name == "SIGTSTP" else self._handle)

    @property
    def is_out_of_patience(self) -> bool:
        return self._hurried_at is not None and time.monotonic() > self._hurried_at + SAVING_SECONDS

    def _handle(self, number: int, frame: object) -> None:
        # Only Ctrl-C hurries: a closing terminal and `timeout` send their signals twice.
        if self.received and number == signal.SIGINT:
            self._hurried_at = self._hurried_at or time.monotonic()
        self.received = self.received or number
        # In a thread, because the code that was interrupted may hold these events' locks.
        threading.Thread(target=self._stop, daemon=True).start()

    def _stop(self) -> None:
        self.interrupted.set()
        if self._hurried_at:
            process.hurry.set()
        self._on_stop()
