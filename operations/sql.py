"""Plain SQL, for the few steps that every claim, heartbeat and completion takes.

There the ORM takes several times longer to build a statement than the database to run it.
Each statement has one text for both databases, with `%(name)s` for its values.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models

from operations.money import DollarsField
from operations.postgresql.plans import preparing_cursor

Row = TypeVar("Row", bound=models.Model)

# SQLite runs one writing transaction at a time, which is every lock at once.
HAS_ROW_LOCKS = connection.vendor == "postgresql"


def row_lock(options: str = "") -> str:
    """A plain FOR UPDATE would also block inserts of rows that point to these."""
    return f"FOR NO KEY UPDATE {options}" if HAS_ROW_LOCKS else ""


def fetch(sql: str, **values: Any) -> list[tuple[Any, ...]]:
    with _cursor() as cursor:
        cursor.execute(sql, {name: adapted(value) for name, value in values.items()})
        return cursor.fetchall()


def execute(sql: str, **values: Any) -> int:
    """The number of rows changed."""
    with _cursor() as cursor:
        cursor.execute(sql, {name: adapted(value) for name, value in values.items()})
        return cursor.rowcount


def insert(row: models.Model) -> None:
    """`row.save()` for a new row."""
    sql, names = _insertion(type(row))
    ((row.pk,),) = fetch(sql, **{name: getattr(row, name) for name in names})
    mark_stored(row)


def mark_stored(row: models.Model) -> None:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def stored_fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.fields if not field.primary_key]


def adapted(value: Any) -> Any:
    """A value as the driver takes it."""
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return json.dumps(value) if isinstance(value, list | dict) else value


class Columns(Generic[Row]):
    """In a SELECT, all of a model's columns. `read` makes an instance of their values."""

    def __init__(self, model: type[Row], alias: str) -> None:
        self._model, fields = model, model._meta.fields
        self._names = [field.attname for field in fields]
        self._readers = [_reader(field) for field in fields]
        self._sql = ", ".join(f'{alias}."{field.column}"' for field in fields)

    def __str__(self) -> str:
        return self._sql

    def read(self, values: Sequence[Any] | Iterator[Any]) -> Row:
        """Takes only its own values from an iterator, so the next model can follow."""
        own = [
            read(value) if read and value is not None else value
            for read, value in zip(self._readers, values, strict=False)
        ]
        return self._model.from_db(DEFAULT_DB_ALIAS, self._names, own)

    def first(self, sql: str, **values: Any) -> Row | None:
        return next(map(self.read, fetch(sql, **values)), None)


def _cursor() -> Any:
    return (
        preparing_cursor(connection) if connection.vendor == "postgresql" else connection.cursor()
    )


def _reader(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.DateTimeField):
        return lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if isinstance(field, DollarsField):
        return field.from_db_value
    return json.loads if isinstance(field, models.JSONField) else None


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[str]]:
    names = [field.attname for field in stored_fields(model)]
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(f"%({name})s" for name in names)
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({values}) RETURNING id", names
