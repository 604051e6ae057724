"""Transactions that survive a deadlock, and named locks that last until the commit."""

import random
import time
import zlib
from collections.abc import Callable
from typing import TypeVar

from django.db import OperationalError, connection, transaction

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


def pass_gate(name: str, number: int, *, alone: bool = False) -> None:
    """Hold a named lock until the commit: beside other passers, or `alone` once they are done."""
    _advisory("pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared", name, number)


def try_gate(name: str, number: int) -> bool:
    """Hold a named lock alone until the commit, if nobody has it now."""
    return _advisory("pg_try_advisory_xact_lock", name, number) is not False


def _advisory(function: str, name: str, number: int) -> object:
    # SQLite runs one writing transaction at a time, which is every lock at once.
    if connection.vendor != "postgresql":
        return None
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s, %s)", [zlib.crc32(name.encode()) >> 1, number])
        return cursor.fetchone()[0]
