"""Statements that the server plans once per connection, run with one call into libpq.

psycopg's cursors give up the interpreter lock several times for each statement. With many threads
on short statements, handing it round costs more than the statements do.
"""

import time
from types import SimpleNamespace
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer

TIME = psycopg.postgres.types["timestamptz"].oid
# Django's is written in Python. Both give UTC, since that is the session's time zone.
QUICK_TIME_LOADER: Any = psycopg.adapters.get_loader(TIME, pq.Format.TEXT)
REPLAN_SECONDS = 5


class Plan:
    """As much of a cursor as Django's wrapper and `Statement` use."""

    def __init__(self, connection: psycopg.Connection, sql: str, name: str) -> None:
        self._connection, self._name = connection, name.encode()
        context = connection.cursor()
        context.adapters.register_loader(TIME, QUICK_TIME_LOADER)
        self._transformer = Transformer(context)
        self._formats = [PyFormat.TEXT] * sql.count("%s")
        numbered = sql % tuple(f"${place + 1}" for place in range(len(self._formats)))
        self._query = SimpleNamespace(query=numbered.encode())  # Django's query log reads this
        _checked(connection, connection.pgconn.prepare(self._name, self._query.query))

    def execute(self, sql: str, parameters: list[Any]) -> None:
        server = self._connection.pgconn
        values: Any = self._transformer.dump_sequence(parameters, self._formats)
        is_idle = server.transaction_status == pq.TransactionStatus.IDLE
        if is_idle and not self._connection.autocommit:
            _checked(self._connection, server.exec_(b"BEGIN"))
        self._result = _checked(self._connection, server.exec_prepared(self._name, values))

    @property
    def rowcount(self) -> int:
        return self._result.command_tuples or 0

    def fetchall(self) -> list[tuple[Any, ...]]:
        self._transformer.set_pgresult(self._result)
        return self._transformer.load_rows(0, self._result.ntuples, tuple)


class Plans:
    """Those of one connection."""

    def __init__(self, connection: psycopg.Connection) -> None:
        self._connection = connection
        self._by_sql: dict[str, Plan] = {}
        self._fresh_until = 0.0

    def of(self, sql: str) -> Plan:
        if time.monotonic() > self._fresh_until:
            # A plan made for a small table would otherwise last until the table is next analysed.
            self._connection.execute("DISCARD PLANS")
            self._fresh_until = time.monotonic() + REPLAN_SECONDS
        if sql not in self._by_sql:
            self._by_sql[sql] = Plan(self._connection, sql, f"dibs_{len(self._by_sql)}")
        return self._by_sql[sql]


def commit(connection: psycopg.Connection) -> None:
    if connection.pgconn.transaction_status != pq.TransactionStatus.IDLE:
        _checked(connection, connection.pgconn.exec_(b"COMMIT"))


def _checked(connection: psycopg.Connection, result: pq.abc.PGresult) -> pq.abc.PGresult:
    if result.status in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
        return result
    if connection.closed:
        raise psycopg.OperationalError(result.get_error_message())
    raise psycopg.errors.error_from_result(result)
