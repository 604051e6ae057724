"""Notices a PostgreSQL that is frozen: its connections stay open, and nothing answers.

No statement has a time limit, since an import or a wait for a lock may rightly be long. When a
statement is waiting and the server has said nothing to any thread, it is asked on a connection
of its own. Only if that gets no answer either are the waiting statements cut off.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any
from weakref import WeakSet

import psycopg
from django.db import connection
from django.db.backends.signals import connection_created
from psycopg.pq import TransactionStatus

LOOK_EVERY_SECONDS = 0.25
QUIET_SECONDS = 1
PATIENCE_SECONDS = 4
# PgBouncer turns new clients away with this, and keeps those that it has waiting for minutes.
POOLER_HAS_NO_SERVER = "server login has been failing"
DESERTED_AFTER = timedelta(minutes=1)
# The other cause of a silence: a machine that vanished in the middle of a write, whose locks
# PostgreSQL would keep for hours. An operator's psql has another application_name.
END_DESERTED_TRANSACTIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND application_name = current_setting('application_name')
    AND state = 'idle in transaction' AND state_change < now() - %s
    AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted)
"""

logger = logging.getLogger(__name__)


class Watchdog:
    def __init__(self) -> None:
        self.is_frozen = False
        self._heard = threading.Event()
        self._guard = threading.Lock()
        self._connections: WeakSet[psycopg.Connection] = WeakSet()
        self._thread = threading.Thread(target=self._watch, name="dibs-watchdog", daemon=True)

    def start(self) -> None:
        """For web processes. A command has no caller to answer, and does better to wait."""
        if connection.vendor == "postgresql" and not self._thread.is_alive():
            connection_created.connect(self._follow)
            self._thread.start()

    def _follow(self, connection: Any, **signal: Any) -> None:
        with self._guard:
            self._connections.add(connection.connection)
        if self._listen not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, self._listen)

    def _listen(self, execute: Callable[..., Any], *statement: Any) -> Any:
        result = execute(*statement)
        if not self._heard.is_set():
            self._heard.set()
        return result

    def _watch(self) -> None:
        while True:
            time.sleep(LOOK_EVERY_SECONDS)
            self._heard.clear()
            if self._waiting() and not self._heard.wait(QUIET_SECONDS) and self._waiting():
                self._demand_an_answer()

    def _demand_an_answer(self) -> None:
        threading.Thread(target=self._ask, daemon=True).start()
        while not self._heard.wait(PATIENCE_SECONDS):
            if not self.is_frozen:
                logger.warning("PostgreSQL does not answer. Calls get `busy` until it does.")
            self.is_frozen = True
            for waiting in self._waiting():
                _cut(waiting)
        self.is_frozen = False

    def _ask(self) -> None:
        parameters = connection.get_connection_params()
        while not self._heard.is_set():
            try:
                # A pooler accepts connections by itself, so only a statement reaches the server.
                with psycopg.connect(**parameters, autocommit=True) as probe:
                    probe.execute(END_DESERTED_TRANSACTIONS, [DESERTED_AFTER])
            except psycopg.errors.ConnectionTimeout:
                continue
            except psycopg.Error as error:  # "too many clients" is an answer too
                if POOLER_HAS_NO_SERVER in str(error):
                    time.sleep(LOOK_EVERY_SECONDS)
                    continue
            self._heard.set()

    def _waiting(self) -> list[psycopg.Connection]:
        with self._guard:
            known = list(self._connections)
        return [each for each in known if each.info.transaction_status == TransactionStatus.ACTIVE]


def _cut(waiting: psycopg.Connection) -> None:
    """Its thread wakes with an error. Closing would free what that thread is still using."""
    with (
        suppress(OSError, psycopg.Error),
        socket.socket(fileno=socket.dup(waiting.fileno())) as end,
    ):
        end.shutdown(socket.SHUT_RDWR)


watchdog = Watchdog()
