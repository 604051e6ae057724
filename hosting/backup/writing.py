"""Writing a backup, from one snapshot of a database that may be in use."""

import base64
import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from typing import IO, Any

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django.utils.duration import duration_iso_string

from hosting.backup import FORMAT, FORMAT_VERSION, LEFT_EMPTY, BackupError, schema

ROWS_AT_ONCE = 500


def write(target: IO[bytes]) -> int:
    """Returns the number of rows."""
    rows = 0
    with _snapshot(), gzip.GzipFile("", "wb", compresslevel=3, fileobj=target) as packed:

        def put(value: Any) -> None:
            packed.write(json.dumps(value, default=_as_text).encode() + b"\n")

        migrations = schema.applied_migrations()
        if not migrations:
            raise BackupError("This database is empty. Check DIBS_HOME and DIBS_DATABASE_URL.")
        about = {"dibs": settings.DIBS_VERSION, "at": timezone.now(), "migrations": migrations}
        put({"format": FORMAT, "version": FORMAT_VERSION, **about})
        for name, table in schema.tables_of(migrations, "The database").items():
            columns = [field.attname for field in table._meta.concrete_fields]
            is_kept = not name.startswith(LEFT_EMPTY)
            last_id = schema.last_id(table) if is_kept else 0
            put({"table": name, "columns": columns, "last_id": last_id})
            if not is_kept:
                continue
            for row in (
                table._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_AT_ONCE)
            ):
                put(row)
                rows += 1
        put({"rows": rows})
    return rows


@contextmanager
def _snapshot() -> Iterator[None]:
    """One view of every table, which holds up no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _as_text(value: Any) -> str:
    """As each field's `to_python` reads it. Django's own encoder drops microseconds."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return str(value)
