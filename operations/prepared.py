"""ORM queries that are compiled once and run many times.

On the claim path, building SQL takes Django several times as long as the database takes to run it.
"""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from functools import cache, wraps
from operator import attrgetter, itemgetter
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesIterable
from django.db.models.sql import UpdateQuery

from operations.building import mark_stored, stored_row
from operations.statements import Placeholder, Statement

P = ParamSpec("P")
Row = TypeVar("Row")
Saved = TypeVar("Saved", bound=models.Model)
Loader = Callable[[Sequence[Any]], Any]

FIELDS: dict[type, models.Field] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    datetime: models.DateTimeField(),
}


def prepared(build: Callable[P, "models.QuerySet[Any, Row]"]) -> Callable[P, list[Row]]:
    """Turn a function that builds a queryset into one that returns its rows.

    Numbers, text and times reach `build` as placeholders, so it may only put them in filters. None,
    empty text and booleans arrive as they are, and each mix of those is compiled apart.
    """

    @cache
    def compiled(shape: tuple[Hashable, ...]) -> tuple[Statement, Any, Any, Loader]:
        queryset: Any = build(*_placeholders(shape))  # type: ignore[call-arg]
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        statement = Statement(*compiler.as_sql())
        columns = [column for column, *_ in compiler.select]
        return statement, compiler, compiler.get_converters(columns), _loader(queryset, compiler)

    @wraps(build)
    def rows(*arguments: Any) -> list[Row]:
        statement, compiler, converters, load = compiled(tuple(map(_shape, arguments)))
        found = statement.rows(*arguments)
        return list(
            map(load, compiler.apply_converters(found, converters) if converters else found)
        )

    return rows  # type: ignore[return-value]


def update(model: type[models.Model], where: dict[str, Any], **columns: Any) -> int:
    """`model.objects.filter(**where).update(**columns)`."""
    statement = _update(model, tuple(where), tuple(map(_shape, where.values())), tuple(columns))
    return statement.count_changed(*where.values(), *columns.values())


def insert(row: Saved) -> Saved:
    """`row.save()` for a new row, without its signals."""
    statement, values_of = _insert(type(row))
    ((row.pk,),) = statement.rows(*values_of(row))
    return mark_stored(row)


def _shape(value: Any) -> Hashable:
    if value is None or value is True or value is False or value == "":
        return value
    return str if isinstance(value, str) else int if isinstance(value, int) else datetime


def _placeholders(shape: tuple[Hashable, ...]) -> list[Any]:
    return [
        Placeholder(position, FIELDS[kind]) if isinstance(kind, type) else kind
        for position, kind in enumerate(shape)
    ]


def _loader(queryset: Any, compiler: Any) -> Loader:
    if queryset._iterable_class is ModelIterable:
        return _model_loader(compiler.klass_info, compiler.select)
    if queryset._iterable_class is ValuesIterable:
        return lambda values: dict(zip(queryset.query.selected, values, strict=True))
    return itemgetter(0) if queryset._iterable_class is FlatValuesListIterable else tuple


def _model_loader(about: dict[str, Any], select: Any) -> Loader:
    """Builds a row, and those that `select_related` joined to it."""
    model, places = about["model"], about["select_fields"]
    names = [select[place][0].target.attname for place in places]
    own = slice(places[0], places[-1] + 1)
    joined = [
        (inner["field"], _model_loader(inner, select))
        for inner in about.get("related_klass_infos", ())
    ]

    def load(values: Sequence[Any]) -> Any:
        row = stored_row(model, zip(names, values[own], strict=True))
        for field, load_joined in joined:
            field.set_cached_value(row, load_joined(values))
        return None if row.id is None else row

    return load


@cache
def _update(
    model: Any, lookups: tuple[str, ...], shape: tuple[Hashable, ...], names: tuple[str, ...]
) -> Statement:
    where = dict(zip(lookups, _placeholders(shape), strict=True))
    query = model.objects.filter(**where).query.chain(UpdateQuery)
    query.add_update_values(
        {
            name: Placeholder(position, model._meta.get_field(name))
            for position, name in enumerate(names, len(lookups))
        }
    )
    return Statement(*query.get_compiler(DEFAULT_DB_ALIAS).as_sql())


@cache
def _insert(model: Any) -> tuple[Statement, Callable[[Any], Any]]:
    quote = connection.ops.quote_name
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(quote(field.column) for field in fields)
    values = ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({values}) RETURNING id"
    return Statement.by_hand(sql), attrgetter(*(field.attname for field in fields))
