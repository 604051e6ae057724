"""ORM queries that are compiled once and run many times.

On the claim path, building SQL takes Django several times as long as the database takes to run it.
"""

import copy
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cache, wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.sql import UpdateQuery

P = ParamSpec("P")
Row = TypeVar("Row")
Saved = TypeVar("Saved", bound=models.Model)

FIELDS: dict[type, models.Field] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    datetime: models.DateTimeField(),
}


class Placeholder(models.Expression):
    """Stands for an argument while a query compiles, and ends up among its parameters."""

    def __init__(self, position: int, field: models.Field) -> None:
        super().__init__(output_field=field)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


def prepared(build: Callable[P, "models.QuerySet[Any, Row]"]) -> Callable[P, list[Row]]:
    """Turn a function that builds a queryset into one that returns its rows.

    Numbers, text and times reach `build` as placeholders, so it may only put them in filters. None,
    empty text and booleans arrive as they are, and each mix of those is compiled apart.
    """

    @cache
    def compiled(shape: tuple[Hashable, ...]) -> tuple[Any, Any, str, Any]:
        queryset: Any = build(*_placeholders(shape))  # type: ignore[call-arg]
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([s[0] for s in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda columns: converters
        return queryset, compiler, sql, parameters

    @wraps(build)
    def rows(*arguments: Any) -> list[Row]:
        queryset, shared, sql, parameters = compiled(tuple(map(_shape, arguments)))
        compiler = copy.copy(shared)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda: (sql, _filled(parameters, arguments, compiler.connection))
        query = copy.copy(queryset.query)
        query.get_compiler = lambda using: compiler
        stand_in = SimpleNamespace(**vars(queryset), db=DEFAULT_DB_ALIAS, query=query)
        return list(queryset._iterable_class(stand_in))

    return rows  # type: ignore[return-value]


def update(model: type[models.Model], where: dict[str, Any], **columns: Any) -> int:
    """`model.objects.filter(**where).update(**columns)`."""
    shape = tuple(map(_shape, where.values()))
    sql, parameters = _update_sql(model, tuple(where), shape, tuple(columns))
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, _filled(parameters, (*where.values(), *columns.values()), cursor.db))
        return cursor.rowcount


def insert(row: Saved) -> Saved:
    """`row.save()` for a new row, without its signals."""
    sql, fields = _insert_sql(type(row))
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(
            sql, [f.get_db_prep_save(getattr(row, f.attname), cursor.db) for f in fields]
        )
        ((row.pk,),) = cursor.fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _shape(value: Any) -> Hashable:
    if value is None or value == "" or isinstance(value, bool):
        return value
    return next(kind for kind in FIELDS if isinstance(value, kind))


def _placeholders(shape: tuple[Hashable, ...]) -> list[Any]:
    return [
        Placeholder(position, FIELDS[kind]) if isinstance(kind, type) else kind
        for position, kind in enumerate(shape)
    ]


def _filled(parameters: Any, arguments: tuple[Any, ...], connection: Any) -> list[Any]:
    return [
        parameter.output_field.get_db_prep_save(arguments[parameter.position], connection)
        if isinstance(parameter, Placeholder)
        else parameter
        for parameter in parameters
    ]


@cache
def _update_sql(
    model: Any, lookups: tuple[str, ...], shape: tuple[Hashable, ...], names: tuple[str, ...]
) -> tuple[str, Any]:
    where = dict(zip(lookups, _placeholders(shape), strict=True))
    query = model.objects.filter(**where).query.chain(UpdateQuery)
    query.add_update_values(
        {
            name: Placeholder(position, model._meta.get_field(name))
            for position, name in enumerate(names, len(lookups))
        }
    )
    return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()


@cache
def _insert_sql(model: Any) -> tuple[str, list[models.Field]]:
    quote = connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(quote(field.column) for field in fields)
    values = ", ".join(["%s"] * len(fields))
    table = quote(model._meta.db_table)
    return f"INSERT INTO {table} ({columns}) VALUES ({values}) RETURNING id", fields
