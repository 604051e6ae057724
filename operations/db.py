"""What the two databases do differently, or the ORM does slowly."""

import json
from collections.abc import Sequence
from typing import Any

from django.db import connection, models

from operations.transactions import in_transaction

DELETE_BATCH = 500


class BytewiseCharField(models.CharField):
    """Text that sorts alike on both databases, whatever PostgreSQL's locale."""

    def db_parameters(self, connection: Any) -> dict[str, Any]:
        parameters: dict[str, Any] = super().db_parameters(connection)
        if connection.vendor == "postgresql":
            parameters["collation"] = "C"
        return parameters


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


def delete_in_batches(rows: models.QuerySet[Any]) -> None:
    """In short transactions, between which other writers get their turn."""
    in_order = rows.order_by("pk").values_list("pk", flat=True)
    batch = list(in_order[:DELETE_BATCH])
    while batch:
        in_transaction(rows.filter(pk__in=batch).delete)
        batch = list(in_order.filter(pk__gt=batch[-1])[:DELETE_BATCH])


def update_rows(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    """Save the named fields of many rows. `bulk_update` builds a CASE for each, and is slow."""
    if not rows:
        return
    meta = rows[0]._meta
    by_name = {name: f for f in meta.concrete_fields for name in (f.name, f.attname)}
    fields = [by_name[name] for name in names]
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    with connection.cursor() as cursor:
        values = [
            [*(f.get_db_prep_save(getattr(row, f.attname), cursor.db) for f in fields), row.pk]
            for row in rows
        ]
        cursor.executemany(f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE id = %s", values)
