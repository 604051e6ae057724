"""Making model instances several times faster than `Model.__init__`, without its signals."""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, models
from django.db.models.base import ModelState

Row = TypeVar("Row", bound=models.Model)


def new_row(model: type[Row], **given: Any) -> Row:
    """`model(**given)`."""
    fixed, computed = _defaults(model)
    row = _bare(model, fixed)
    vars(row).update((name, make()) for name, make in computed if name not in given)
    for name in given.keys() - fixed.keys():
        # A related row, or a mistake that this names.
        setattr(row, model._meta.get_field(name).name, given.pop(name))
    vars(row).update(given)
    return row


def stored_row(model: type[Row], columns: Iterable[tuple[str, Any]]) -> Row:
    return mark_stored(_bare(model, columns))


def mark_stored(row: Row) -> Row:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def _bare(model: type[Row], columns: Any) -> Row:
    row = model.__new__(model)
    vars(row).update(columns, _state=ModelState())
    return row


@cache
def _defaults(model: Any) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    fields = model._meta.concrete_fields
    computed = [(f.attname, f.default) for f in fields if f.has_default() and callable(f.default)]
    return {field.attname: field.get_default() for field in fields}, computed
