"""Inserting many rows several times faster than `bulk_create`, which compiles each value."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import connection, connections, models

FEWEST_WORTH_IT = 20
STORED_AS_THEY_ARE = (
    models.CharField,
    models.TextField,
    models.IntegerField,
    models.BooleanField,
    models.ForeignKey,
)


def insert_rows(rows: Sequence[Any]) -> None:
    """Save new rows of one model and set their ids. Call it inside a transaction.

    Values are taken as they stand: no expressions, `auto_now` or database defaults.
    """
    if len(rows) < FEWEST_WORTH_IT:
        if rows:
            type(rows[0]).objects.bulk_create(rows)
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns: list[Any] = [map(attrgetter(field.attname), rows) for field in fields]
    for place, field in enumerate(fields):
        if not isinstance(field, STORED_AS_THEY_ARE):
            columns[place] = map(_converter(field), columns[place])
    table = connection.ops.quote_name(meta.db_table)
    names = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    insert = _copy if connection.vendor == "postgresql" else _execute_many
    with connection.cursor() as cursor, connection.wrap_database_errors:
        ids = insert(cursor, table, names, list(zip(*columns, strict=True)))
    for row, pk in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, connection.alias


def _converter(field: models.Field) -> Callable[[Any], Any]:
    if isinstance(field, models.JSONField):
        return lambda value: None if value is None else json.dumps(value)
    database = connections[connection.alias]
    return cache(lambda value: field.get_db_prep_save(value, database))


def _copy(cursor: Any, table: str, names: str, values: list[tuple[Any, ...]]) -> Sequence[int]:
    cursor.execute(
        "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass))"
        " FROM generate_series(1, %s)",
        [table, len(values)],
    )
    ids = sorted(pk for (pk,) in cursor.fetchall())
    with cursor.copy(f"COPY {table} (id, {names}) FROM STDIN") as copy:
        for pk, row in zip(ids, values, strict=True):
            copy.write_row((pk, *row))
    return ids


def _execute_many(
    cursor: Any, table: str, names: str, values: list[tuple[Any, ...]]
) -> Sequence[int]:
    marks = ", ".join(["%s"] * len(values[0]))
    cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", values)
    # SQLite has one writer at a time, so the new ids are consecutive.
    cursor.execute("SELECT last_insert_rowid()")
    (last,) = cursor.fetchone()
    return range(last - len(values) + 1, last + 1)
