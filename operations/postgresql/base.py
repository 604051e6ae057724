"""Django's PostgreSQL backend, with a pool that fails quickly in an outage and recovers at once.

Left alone, the pool hands out connections that died with the server, and makes every caller
wait out its time-out, which soon takes all the web threads. Django's health check would cost
each request a round trip, and cure only the first.

No cursor outlives a transaction, since behind a pooler the next may run in another session.
"""

import selectors
import threading
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations
from psycopg_pool import PoolTimeout

from operations.postgresql.watchdog import watchdog

PROBE_EVERY_SECONDS = 0.25
WAIT_FOR_PROBE_SECONDS = 1

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Health:
    """After a sign of trouble, the pool is not used again until a fresh connection succeeds."""

    def __init__(self) -> None:
        self.in_doubt = False
        self._probing = threading.Lock()
        self._failure = ""
        self._next_probe = 0.0

    def confirm(self, pool: Any, parameters: dict[str, Any]) -> None:
        if not self.in_doubt:
            return
        if self._probing.acquire(timeout=0 if self._failure else WAIT_FOR_PROBE_SECONDS):
            try:
                if self.in_doubt and time.monotonic() >= self._next_probe:
                    self._probe(pool, parameters)
            finally:
                self._probing.release()
        if self.in_doubt:
            raise psycopg.OperationalError(self._failure or "the server does not answer")

    def _probe(self, pool: Any, parameters: dict[str, Any]) -> None:
        try:
            psycopg.connect(**parameters).close()
        except psycopg.OperationalError as error:
            self._failure = str(error).partition("\n")[0]
            self._next_probe = time.monotonic() + PROBE_EVERY_SECONDS
        else:
            pool.check()
            self.in_doubt, self._failure = False, ""


health = Health()


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: str, params: Any) -> str:
        """For the query log. The cursor does not keep the text of a prepared statement."""
        return super().last_executed_query(cursor, sql, params) or sql


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        pool = self.pool  # type: ignore[attr-defined]
        if not pool:
            return super().get_new_connection(conn_params)
        for _ in range(pool.max_size + 1):
            if watchdog.is_frozen:
                raise psycopg.OperationalError("the server does not answer")
            health.confirm(pool, conn_params)
            try:
                connection = super().get_new_connection(conn_params)
            except PoolTimeout:
                health.in_doubt = True
                raise
            if not _was_hung_up_on(connection):
                return connection
            health.in_doubt = True
            connection.close()
            pool.putconn(connection)
        raise psycopg.OperationalError("the server closes every connection")

    def kept_cursor(self, sql: str) -> Any:
        """`cursor()` for a statement that runs again and again. It is not to be closed."""
        self.ensure_connection()
        wrap = self.make_debug_cursor if self.queries_logged else self.make_cursor
        return wrap(self.connection.statement(sql))

    def chunked_cursor(self) -> Any:
        """For `iterator()`. Only inside a transaction does it leave its rows on the server."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def close(self) -> None:
        if self.connection is not None and self.connection.broken:
            health.in_doubt = True
        elif self.connection is not None and _is_read_only(self.connection):
            self.connection.close()  # it would stay so, when a new one may reach a new primary
        super().close()


def _is_read_only(connection: psycopg.Connection) -> bool:
    reported = ("default_transaction_read_only", "in_hot_standby")
    return not connection.closed and "on" in map(connection.info.parameter_status, reported)


def _was_hung_up_on(connection: psycopg.Connection) -> bool:
    """An idle connection has nothing to read but a goodbye. This takes no round trip."""
    with _Selector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
