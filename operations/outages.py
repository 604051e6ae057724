"""Which errors mean that the database or a disk cannot be used just now, and are no bug."""

import errno
import logging
import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, InternalError, OperationalError
from psycopg.errors import DiskFull, InternalError_, ReadOnlySqlTransaction

from operations.refusal import Refusal, busy

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
SQLITE_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR")
PRESUMED_FULL_SECONDS = 30

logger = logging.getLogger(__name__)
_found_full_at = -math.inf


class CannotWrite(Refusal):
    def __init__(self) -> None:
        detail = "The server cannot write: its disk or its database is full or read-only."
        advice = "Tell its operator. Repeat the call later, with the same request_id."
        super().__init__("busy", detail, next=advice, retry_after=5)


def refusal_for(error: BaseException | None) -> Refusal | None:
    """Logs the cause, which the caller is not told. None for an error that is no outage."""
    global _found_full_at
    if error and _is_failure_to_write(error):
        if _is_postgresql_full(error.__cause__):
            _found_full_at = time.monotonic()
        logger.warning("Could not write: %s", error)
        return CannotWrite()
    if isinstance(error, OperationalError | InterfaceError) or _is_cut_off_mid_answer(error):
        logger.warning("Could not use the database: %s", error)
        return busy()
    return None


def was_postgresql_just_full() -> bool:
    """It tells a client of its full disk only by failing a write that needs a new page."""
    return time.monotonic() - _found_full_at < PRESUMED_FULL_SECONDS


@contextmanager
def refusing_outages() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        if refusal := refusal_for(error):
            raise refusal from error
        raise


@contextmanager
def writing_a_file() -> Iterator[None]:
    """For a temporary file, where any failure is the disk's or the folder's."""
    try:
        yield
    except OSError as error:
        logger.warning("Could not write a file: %s", error)
        raise CannotWrite from error


def _is_cut_off_mid_answer(error: BaseException | None) -> bool:
    """psycopg's own complaint, with no code from the server, when that dies during a COMMIT."""
    return isinstance(error, InternalError) and getattr(error.__cause__, "sqlstate", "") is None


def _is_failure_to_write(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in NO_ROOM
    cause = error.__cause__  # the driver's own error
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorname", "").startswith(SQLITE_CANNOT_WRITE)
    return _is_postgresql_full(cause) or isinstance(cause, ReadOnlySqlTransaction)


def _is_postgresql_full(error: BaseException | None) -> bool:
    """It has no code for a quota or a limit on a file's size, and gives the system's words."""
    if isinstance(error, InternalError_):
        return (error.diag.message_primary or "").endswith(tuple(map(os.strerror, NO_ROOM)))
    return isinstance(error, DiskFull)
