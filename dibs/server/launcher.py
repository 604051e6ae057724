"""Loads Django for a server command."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

PACKAGE = Path(__file__).resolve().parent.parent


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

    import psycopg
    from django.db import OperationalError, connection

    from hosting.migrating import migrate_database
    from operations.refusal import Refusal

    try:
        if connection.vendor == "postgresql":
            # The pool would hide why a connection fails behind its own time-out.
            psycopg.connect(**connection.get_connection_params()).close()
        if migrate:
            migrate_database()
        yield
    except Refusal as refusal:
        raise click.ClickException(refusal.detail) from None
    except (OperationalError, psycopg.OperationalError) as error:
        raise click.ClickException(f"Cannot use the database: {error}") from None
    finally:
        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()  # type: ignore[attr-defined]
