"""Plain SQL, for the few steps that every claim, heartbeat and completion takes.

There the ORM takes several times longer to build a statement than the database to run it.
Each statement has one text for both databases, with `%(name)s` for its values.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from operations.money import DollarsField

Row = TypeVar("Row", bound=models.Model)

IS_POSTGRESQL = connection.vendor == "postgresql"
# SQLite runs one writing transaction at a time, which is every lock at once.
HAS_ROW_LOCKS = IS_POSTGRESQL


def row_lock(options: str = "") -> str:
    """A plain FOR UPDATE would also block inserts of rows that point to these."""
    return f"FOR NO KEY UPDATE {options}" if HAS_ROW_LOCKS else ""


def listed(ids: Iterable[int]) -> tuple[str, dict[str, int]]:
    """For an `IN`: its placeholders and their values. Ids in the text would each need a plan."""
    values = {f"id{place}": each for place, each in enumerate(ids)}
    return ", ".join(f"%({name})s" for name in values), values


def fetch(sql: str, **values: Any) -> list[tuple[Any, ...]]:
    return _run(sql, values).fetchall()


def execute(sql: str, **values: Any) -> int:
    """The number of rows changed."""
    return _run(sql, values).rowcount


def insert(row: models.Model) -> None:
    """`row.save()` for a new row."""
    columns = ((field.attname, getattr(row, field.attname)) for field in stored_fields(type(row)))
    # Without the nulls, since psycopg parses a text with over 50 values afresh each time.
    values = {name: value for name, value in columns if value is not None}
    ((row.pk,),) = fetch(_insertion(row._meta.db_table, *values), **values)
    mark_stored(row)


def mark_stored(row: models.Model) -> None:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def stored_fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.fields if not field.primary_key]


def adapted(value: Any) -> Any:
    """A value as the driver takes it."""
    if isinstance(value, (list, dict)):
        return json.dumps(value)
    if not IS_POSTGRESQL and isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return value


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


def _run(sql: str, values: dict[str, Any]) -> Any:
    database: Any = connections[DEFAULT_DB_ALIAS]
    cursor = database.kept_cursor(sql) if IS_POSTGRESQL else database.cursor()
    cursor.execute(sql, {name: adapted(value) for name, value in values.items()})
    return cursor


def _reader(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.DateTimeField):
        return lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if isinstance(field, DollarsField):
        return field.from_db_value
    return json.loads if isinstance(field, models.JSONField) else None


@cache
def _insertion(table: str, *names: str) -> str:
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(f"%({name})s" for name in names)
    return f"INSERT INTO {table} ({columns}) VALUES ({values}) RETURNING id"
