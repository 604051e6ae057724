"""Writing an upload's rows, or a day's ageing, in plain SQL. `bulk_create` and `bulk_update`
compile each value, and would take longer than all the rest of that work together.

Values are taken as they stand: no expressions, `auto_now` or database defaults.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, models

from operations.sql import Row, adapted, insert, mark_stored, stored_fields
from operations.transactions import in_transaction

FEWEST_WORTH_IT = 5
DELETE_BATCH = 500
CHUNK = 1_000
Key = TypeVar("Key", int, str)


def chunks(keys: Iterable[Key]) -> Iterator[list[Key]]:
    """In order, and each few enough for one `IN`."""
    ordered = sorted(keys)
    return (ordered[start : start + CHUNK] for start in range(0, len(ordered), CHUNK))


def unsaved(model: type[Row], columns: Mapping[str, Any]) -> Row:
    """`model(**columns)`, with the values given by position, which Django takes much faster."""
    defaults, computed = _defaults(model)
    values = defaults | {name: make() for name, make in computed if name not in columns}
    values |= columns
    related = {name: values.pop(name) for name in list(values)[len(defaults) :]}
    row = model(*values.values())
    for name, value in related.items():
        setattr(row, model._meta.get_field(name).name, value)
    return row


def insert_rows(rows: Sequence[Any]) -> None:
    """Save new rows of one model and set their ids. Call it inside a transaction."""
    if len(rows) < FEWEST_WORTH_IT:
        for row in rows:
            insert(row)
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = stored_fields(type(rows[0]))
    names = ", ".join(quote(field.column) for field in fields)
    write = _copy if connection.vendor == "postgresql" else _execute_many
    with connection.cursor() as cursor, connection.wrap_database_errors:
        ids = write(cursor, quote(meta.db_table), names, _values(rows, fields))
    for row, pk in zip(rows, ids, strict=True):
        row.id = pk
        mark_stored(row)


def update_rows(rows: Sequence[Any], names: Sequence[str]) -> None:
    """Save the named fields of rows of one model."""
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = [meta.get_field(name) for name in names]
    table, columns = quote(meta.db_table), [quote(field.column) for field in fields]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            assignments = ", ".join(f"{column} = given.{column}" for column in columns)
            given = [
                {f.column: getattr(row, f.attname) for f in (*fields, meta.pk)} for row in rows
            ]
            cursor.execute(
                f"UPDATE {table} SET {assignments}"
                f" FROM json_populate_recordset(NULL::{table}, %s) given"
                f" WHERE {table}.id = given.id",
                [json.dumps(given, default=str)],
            )
        else:
            assignments = ", ".join(f"{column} = %s" for column in columns)
            sql = f"UPDATE {table} SET {assignments} WHERE id = %s"
            cursor.executemany(sql, _values(rows, [*fields, meta.pk]))


def delete_in_batches(rows: models.QuerySet[Any]) -> None:
    """In short transactions, between which other writers get their turn."""
    in_order = rows.order_by("pk").values_list("pk", flat=True)
    batch = list(in_order[:DELETE_BATCH])
    while batch:
        in_transaction(rows.filter(pk__in=batch).delete)
        batch = list(in_order.filter(pk__gt=batch[-1])[:DELETE_BATCH])


@cache
def _defaults(model: Any) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    fields = model._meta.fields
    computed = [(f.attname, f.default) for f in fields if f.has_default() and callable(f.default)]
    return {field.attname: field.get_default() for field in fields}, computed


def _values(rows: Sequence[Any], fields: Sequence[Any]) -> list[tuple[Any, ...]]:
    def column(field: Any) -> Iterable[Any]:
        values = map(attrgetter(field.attname), rows)
        if isinstance(field, models.DateTimeField):
            return map(cache(adapted), values)
        return map(adapted, values) if isinstance(field, models.JSONField) else values

    return list(zip(*map(column, fields), strict=True))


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
