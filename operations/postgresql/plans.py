"""Keeps what the plain SQL takes longer to set up than to run: psycopg's adapters, and the plans.

Plans only on a direct connection: behind a pooler, the next transaction may run in another session.
"""

import math
import time
from functools import cached_property, lru_cache
from typing import Any

import psycopg
from psycopg.pq import Format

TIMESTAMP = psycopg.adapters.types["timestamptz"].oid
KEPT_STATEMENTS = 64
REPLAN_SECONDS = 10
"""A plan for a table that was tiny reads all of it, and would last until autovacuum came."""


class Statement(psycopg.Cursor[Any]):
    """A cursor for one text. It looks up its adapters once, if given the same string each time."""

    connection: "Connection"

    def __init__(self, connection: "Connection", text: str) -> None:
        super().__init__(connection)
        self.text = text
        # Django's loader is written in Python. The session is in UTC, so psycopg's gives the same.
        if loader := psycopg.adapters.get_loader(TIMESTAMP, Format.TEXT):
            self.adapters.register_loader(TIMESTAMP, loader)

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        connection = self.connection
        if connection.is_direct:
            connection.forget_old_plans()
            connection.prepare_threshold = 0
        try:
            return super().execute(self.text if query == self.text else query, params, **options)
        finally:
            connection.prepare_threshold = None  # Or psycopg would remember the ORM's texts too.


class Connection(psycopg.Connection[Any]):
    """The pool's connections."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.statement = lru_cache(KEPT_STATEMENTS)(lambda text: Statement(self, text))
        self.planned_at = -math.inf

    @cached_property
    def is_direct(self) -> bool:
        """A pooler greets its client with a process id of its own invention."""
        return self.execute("SELECT pg_backend_pid()").fetchone() == (self.info.backend_pid,)

    def forget_old_plans(self) -> None:
        if time.monotonic() >= self.planned_at + REPLAN_SECONDS:
            # Otherwise a statement's first five runs on each connection are planned one by one.
            self.execute("SET plan_cache_mode = force_generic_plan; DISCARD PLANS")
            self.planned_at = time.monotonic()
