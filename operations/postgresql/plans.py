"""Lets a session keep the plans of the plain SQL, which take longer to make than to run.

Only on a direct connection: behind a pooler, the next transaction may run in another session.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import psycopg

PREPARE_AFTER_RUNS = 5
REPLAN_SECONDS = 10
"""A plan for a table that was tiny reads all of it, and would last until autovacuum came."""


@dataclass
class Session:
    is_direct: bool
    planned_at: float


_sessions: WeakKeyDictionary[psycopg.Connection, Session] = WeakKeyDictionary()


@contextmanager
def preparing_cursor(database: Any) -> Iterator[Any]:
    """Django's cursor, with its errors and wrappers. The one inside it would never prepare."""
    with database.cursor() as cursor, database.wrap_database_errors:
        database.validate_no_broken_transaction()
        connection = database.connection
        if _may_prepare(connection):
            cursor.cursor = psycopg.Cursor(connection)
            connection.prepare_threshold = PREPARE_AFTER_RUNS
        try:
            yield cursor
        finally:
            connection.prepare_threshold = None  # Or psycopg would remember the ORM's texts too.


def _may_prepare(connection: psycopg.Connection) -> bool:
    now = time.monotonic()
    if connection not in _sessions:
        # A pooler greets its client with a process id of its own invention.
        serving = connection.execute("SELECT pg_backend_pid()").fetchone()
        _sessions[connection] = Session(serving == (connection.info.backend_pid,), now)
    session = _sessions[connection]
    if session.is_direct and now >= session.planned_at + REPLAN_SECONDS:
        connection.execute("DISCARD PLANS")
        session.planned_at = now
    return session.is_direct
