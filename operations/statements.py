"""SQL that is compiled once, with placeholders for the arguments of each run."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

NEED_ADAPTING = (datetime, list, dict)


class Placeholder(models.Expression):
    """Stands for an argument while a query compiles, and ends up among its parameters."""

    def __init__(self, position: int, field: models.Field | None = None) -> None:
        super().__init__(output_field=field)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class Statement:
    """Its constants are written into it, so that a plan made once can use partial indexes."""

    def __init__(self, sql: str, parameters: Sequence[Placeholder | str | int]) -> None:
        self.sql = sql % tuple(map(_spelled, parameters))
        self.positions = [each.position for each in parameters if isinstance(each, Placeholder)]

    @classmethod
    def by_hand(cls, sql: str) -> "Statement":
        return cls(sql, [Placeholder(position) for position in range(sql.count("%s"))])

    def rows(self, *arguments: Any) -> list[tuple[Any, ...]]:
        cursor = self._run(arguments)
        with cursor.db.wrap_database_errors:
            rows: list[tuple[Any, ...]] = cursor.cursor.fetchall()
        return rows

    def count_changed(self, *arguments: Any) -> int:
        return int(self._run(arguments).cursor.rowcount)

    def _run(self, arguments: Sequence[Any]) -> Any:
        database: Any = connections[DEFAULT_DB_ALIAS]
        values = [
            adapted(value, database) if isinstance(value, NEED_ADAPTING) else value
            for value in map(arguments.__getitem__, self.positions)
        ]
        cursor = database.cursor_for(self.sql)
        cursor.execute(self.sql, values)
        return cursor


def adapted(value: Any, database: Any) -> Any:
    """A column's value as the driver takes it."""
    if isinstance(value, datetime):
        return database.ops.adapt_datetimefield_value(value)
    return json.dumps(value) if isinstance(value, (list, dict)) else value


def _spelled(parameter: Placeholder | str | int) -> str:
    if isinstance(parameter, Placeholder):
        return "%s"
    if isinstance(parameter, str):
        return "'" + parameter.replace("'", "''").replace("%", "%%") + "'"
    return str(parameter)
