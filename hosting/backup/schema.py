"""The tables that a set of migrations makes, and their id counters."""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import AutoField, Model

from hosting.backup import BackupError

Migrations = Collection[tuple[str, str]]
Table = type[Model]


def applied_migrations() -> Migrations:
    return sorted(MigrationRecorder(connection).applied_migrations())


def tables_of(migrations: Migrations, holder: str) -> dict[str, Table]:
    """The models as they were then, by table name."""
    loader = MigrationLoader(None)
    if unknown := sorted(set(migrations) - set(loader.graph.nodes)):
        raise BackupError(
            f"{holder} is from a later version of Dibs: this one lacks the migration "
            f"{'.'.join(unknown[0])}. Upgrade Dibs first."
        )
    apps = loader.graph.make_state(nodes=list(migrations)).apps
    models = apps.get_models(include_auto_created=True)
    real = (model for model in models if model._meta.managed and not model._meta.proxy)
    return dict(sorted((model._meta.db_table, model) for model in real))


def last_id(table: Table) -> int:
    """The last id given out, which may be a deleted row's and must not be given again."""
    if not isinstance(table._meta.pk, AutoField):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, _counter(table))
        else:
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", _counter(table)[:1])
        return (cursor.fetchone() or [0])[0] or 0


def set_last_id(table: Table, value: int) -> None:
    name, column = _counter(table)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [name, column, value]
            )
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, value])


def _counter(table: Table) -> list[str]:
    return [table._meta.db_table, str(table._meta.pk.column)]
