"""Fields, lookups and indexes that the models share."""

import json
from typing import Any

from django.db import models
from django.db.models.functions import Lower


def only_where_set(table: str, name: str, *more: str, within: str = "") -> models.Index:
    """An index without the rows where the column is null, which are most."""
    condition = models.Q(**{f"{name}__isnull": False})
    fields = [within, name, *more] if within else [name, *more]
    return models.Index(fields=fields, condition=condition, name=f"{table}_by_{name}")


class BytewiseCharField(models.CharField):
    """Text that sorts alike on both databases, whatever PostgreSQL's locale."""

    def db_parameters(self, connection: Any) -> dict[str, Any]:
        parameters: dict[str, Any] = super().db_parameters(connection)
        if connection.vendor == "postgresql":
            parameters["collation"] = "C"
        return parameters


class Caseless(Lower):
    """Text to sort by. SQLite's own LOWER knows only ASCII, so other text goes to Python."""

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        text, parameters = compiler.compile(self.get_source_expressions()[0])
        is_ascii = f"length({text}) = length(CAST({text} AS BLOB))"
        return f"IIF({is_ascii}, lower({text}), unicode_lower({text}))", [*parameters] * 4


@models.JSONField.register_lookup
class HasItem(models.Lookup):
    """`labels__has_item="ui"`: Django's `contains` on a JSON list is missing on SQLite."""

    lookup_name = "has_item"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value = %s)", [
            *parameters,
            self.rhs,
        ]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} @> %s::jsonb", [*parameters, json.dumps([self.rhs])]
