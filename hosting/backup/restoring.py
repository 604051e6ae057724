"""Restoring a backup: its tables are made and filled in one transaction, or not at all."""

import gzip
import json
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from hosting.backup import FORMAT, FORMAT_VERSION, LEFT_EMPTY, BackupError, schema

ROWS_AT_ONCE = 500
LONGEST_HEADER = 1024 * 1024
# A first `dibs serve` leaves a workspace and a link, but no person and no work.
SIGNS_OF_USE = ("workspaces_user", "tracker_project")
UNREADABLE = (EOFError, gzip.BadGzipFile, zlib.error, ValueError)
MISSHAPEN = (LookupError, TypeError, ValidationError)


def restore(source: IO[bytes]) -> int:
    """Leaves the database at the backup's own schema. Returns the number of rows."""
    with gzip.GzipFile(fileobj=source, mode="rb") as packed:
        header = _header(packed)
        if header is None:
            raise BackupError("This is not a file that `dibs backup` wrote.")
        if header.get("version") != FORMAT_VERSION:
            raise BackupError("The backup is from a later version of Dibs. Upgrade Dibs first.")
        try:
            # SQLite can alter tables inside a transaction only with its own checks off.
            with connection.constraint_checks_disabled(), transaction.atomic():
                tables = _make_tables([(app, name) for app, name in header["migrations"]])
                rows = _fill(tables, map(json.loads, packed))
                connection.check_constraints()
        except (*UNREADABLE, *MISSHAPEN, IntegrityError) as error:
            raise BackupError(f"The backup is damaged or cut short: {error}.") from None
    return rows


def is_backup(source: IO[bytes]) -> bool:
    with gzip.GzipFile(fileobj=source, mode="rb") as packed:
        return _header(packed) is not None


def _header(packed: gzip.GzipFile) -> dict[str, Any] | None:
    try:
        header = json.loads(packed.readline(LONGEST_HEADER))
    except UNREADABLE:
        return None
    return header if isinstance(header, dict) and header.get("format") == FORMAT else None


def _make_tables(migrations: schema.Migrations) -> dict[str, schema.Table]:
    tables = schema.tables_of(migrations, "The backup")
    _drop_unused_tables()
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    in_order = dict.fromkeys(step for target in migrations for step in graph.forwards_plan(target))
    executor.migrate(list(migrations), [(graph.nodes[step], False) for step in in_order])
    # On PostgreSQL this defers again the foreign keys that a migration made immediate.
    connection.check_constraints()
    return tables


def _drop_unused_tables() -> None:
    present = schema.tables_of(schema.applied_migrations(), "The database")
    if any(present[name]._base_manager.exists() for name in SIGNS_OF_USE if name in present):
        raise BackupError(
            "This database is in use, and a restore needs an empty one. "
            "Point DIBS_HOME or DIBS_DATABASE_URL at a new one."
        )
    with connection.schema_editor() as editor:
        for table in present.values():
            if not table._meta.auto_created:  # a many-to-many table goes with its owner
                editor.delete_model(table)
    if present:
        MigrationRecorder(connection).flush()


def _fill(tables: dict[str, schema.Table], lines: Iterator[Any]) -> int:
    unfilled, count = dict(tables), 0
    heading: dict[str, Any] = next(lines, {})

    def rows() -> Iterator[list[Any]]:
        """Up to the next heading."""
        nonlocal heading
        line: Any
        while isinstance(line := next(lines, {}), list):
            yield line
        heading = line

    while "table" in heading:
        table = unfilled.pop(heading["table"])
        if table._meta.db_table.startswith(LEFT_EMPTY):
            count += sum(1 for _ in rows())
        else:
            count += _fill_table(table, heading, rows())
    # Reading to the end is also what makes gzip compare its checksum.
    if unfilled or heading != {"rows": count} or next(lines, None) is not None:
        raise ValueError("its tables and rows do not add up")
    return count


def _fill_table(table: schema.Table, heading: dict[str, Any], rows: Iterator[list[Any]]) -> int:
    """Plain inserts, since saving a model would stamp new times on some fields."""
    by_name = {field.attname: field for field in table._meta.concrete_fields}
    fields = [by_name[name] for name in heading["columns"]]
    quote = connection.ops.quote_name
    name, columns = quote(heading["table"]), ", ".join(quote(str(f.column)) for f in fields)
    insert = f"INSERT INTO {name} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    count = 0
    with connection.cursor() as cursor:

        def stored(field: Any, value: Any) -> Any:
            return field.get_db_prep_save(field.to_python(value), cursor.db)

        cursor.execute(f"DELETE FROM {name}")  # rows that a migration put there
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            values = [[stored(*pair) for pair in zip(fields, row, strict=True)] for row in batch]
            try:
                cursor.executemany(insert, values)
            except DataError as error:
                raise BackupError(f"The database refuses a row of {name}: {error}") from None
            count += len(batch)
    if heading["last_id"]:
        schema.set_last_id(table, heading["last_id"])
    return count
