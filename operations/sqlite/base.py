"""Django's SQLite backend, with this process's writers served in order of arrival.

Left to SQLite, a waiting writer sleeps and retries, and can be overtaken again and again.
"""

import threading
from collections import deque
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

PATIENCE_SECONDS = 20


class WriterQueue:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._line: deque[threading.Event] = deque()

    def join(self) -> threading.Event:
        """Wait for a turn, and return it."""
        turn = threading.Event()
        with self._guard:
            self._line.append(turn)
            self._line[0].set()
        if not turn.wait(PATIENCE_SECONDS):
            self.leave(turn)
            raise OperationalError("database is locked")
        return turn

    def leave(self, turn: threading.Event) -> None:
        with self._guard:
            self._line.remove(turn)
            if self._line:
                self._line[0].set()


writers = WriterQueue()


def _lower(text: str | None) -> str | None:
    return text and text.lower()


class DatabaseWrapper(base.DatabaseWrapper):
    _turn: threading.Event | None = None

    def get_new_connection(self, conn_params: Any) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.create_function("unicode_lower", 1, _lower, deterministic=True)
        return connection

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """`atomic` turns it off to begin, and on again once it has committed or rolled back."""
        self.ensure_connection()
        self._end_turn()
        if not autocommit:
            self._turn = writers.join()
        try:
            super().set_autocommit(autocommit, *args, **kwargs)
        except BaseException:
            self._end_turn()
            raise

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._turn:
            writers.leave(self._turn)
            self._turn = None
