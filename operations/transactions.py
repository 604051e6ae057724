"""Transactions that survive a deadlock, and named locks that last until the commit."""

import random
import time
import zlib
from collections.abc import Callable
from typing import TypeVar

from django.db import OperationalError, close_old_connections, connection, transaction

from operations import sql

T = TypeVar("T")

ATTEMPTS = 12
DEADLOCK, LOCK_NOT_AVAILABLE = "40P01", "55P03"


def in_transaction(work: Callable[[], T]) -> T:
    """Run `work` atomically, and again if PostgreSQL rolled it back to let another through."""
    for attempt in range(ATTEMPTS - 1):
        try:
            with transaction.atomic():
                return work()
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) not in (DEADLOCK, LOCK_NOT_AVAILABLE):
                raise
        time.sleep(random.uniform(0, min(0.005 * 2**attempt, 0.5)))
    with transaction.atomic():
        return work()


def return_connection() -> None:
    """To the pool, before waiting for something else."""
    if not connection.in_atomic_block:
        close_old_connections()


def pass_gate(name: str, number: int, *, alone: bool = False) -> None:
    """Hold a named lock until the commit: beside other passers, or `alone` once they are done."""
    if sql.HAS_ROW_LOCKS:
        sql.fetch(f"SELECT {gate(name, '%(number)s', alone=alone)}", number=number)


def gate(name: str, number: str, *, alone: bool = False) -> str:
    """`pass_gate` as an expression, for a statement that finds the number."""
    function = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
    return f"{function}({_key(name)}, CAST({number} AS integer))" if sql.HAS_ROW_LOCKS else "NULL"


def try_gate(name: str, number: int) -> bool:
    """Hold a named lock alone until the commit, if nobody has it now."""
    attempt = f"SELECT pg_try_advisory_xact_lock({_key(name)}, CAST(%(number)s AS integer))"
    return not sql.HAS_ROW_LOCKS or bool(sql.fetch(attempt, number=number)[0][0])


def _key(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1
