"""Loads Django for a server command."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

PACKAGE = Path(__file__).resolve().parent.parent
MIGRATION_LOCK = 0x44494253


def load_django() -> None:
    """Put the server's folders first on the path, ahead of any `config` in the user's folder."""
    installed = PACKAGE / "_server"
    sys.path.insert(0, str(installed if installed.is_dir() else PACKAGE.parent))
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    # Celery would obey these, left by another project, rather than DIBS_REDIS_URL.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]

    import django
    from django.core.exceptions import ImproperlyConfigured

    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None


@contextmanager
def server(*, migrate: bool = True) -> Iterator[None]:
    """Django and an up-to-date database, with refusals and outages as plain errors."""
    load_django()

    from django.db import OperationalError, connection

    from operations.refusal import Refusal

    try:
        if migrate:
            migrate_database()
        yield
    except Refusal as refusal:
        raise click.ClickException(refusal.detail) from None
    except OperationalError as error:
        raise click.ClickException(f"Cannot use the database: {error}") from None
    finally:
        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()  # type: ignore[attr-defined]


def migrate_database() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    with one_migrator():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    connection.close()


@contextmanager
def one_migrator() -> Iterator[None]:
    """Web processes, the worker and commands may all start at once on an empty database."""
    import sqlite3

    import psycopg
    from django.conf import settings
    from django.db import connection

    if connection.vendor == "postgresql":
        # Not from the pool, which would hide why a connection fails behind its own time-out.
        with connection.wrap_database_errors:
            guard = psycopg.connect(**connection.get_connection_params(), autocommit=True)
        with guard:
            guard.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            yield
    else:
        path = settings.DIBS_HOME / "migration.lock"
        with suppress(OSError):  # it exists, or connecting will say what is wrong
            path.touch(0o600, exist_ok=False)
        with closing(sqlite3.connect(path, timeout=600)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
