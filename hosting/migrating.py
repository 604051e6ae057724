"""Web processes, the worker and commands may all start at once on a database that is behind."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

LOCK = (0x44494253, 0)
QUIET_SECONDS = 3
PATIENCE_SECONDS = 600
WAITING = "Waiting for the database: another process is migrating it, or its pooler is full."

logger = logging.getLogger(__name__)


class Migrate(migrate.Command):
    def migration_progress_callback(self, action: str, *args: Any, **kwargs: Any) -> None:
        # A table whose rows still await their deferred checks cannot be altered.
        if action == "apply_success" and connection.in_atomic_block:
            connection.check_constraints()


def migrate_database() -> None:
    with one_migrator():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command(Migrate(), interactive=False, verbosity=0, skip_checks=True)
    connection.close()


@contextmanager
def one_migrator() -> Iterator[None]:
    """On PostgreSQL the lock and the work are one transaction, so no pooler can keep the lock."""
    notice = threading.Timer(QUIET_SECONDS, logger.warning, [WAITING])
    notice.start()
    with ExitStack() as held:
        held.callback(notice.cancel)
        if connection.vendor == "postgresql":
            held.enter_context(transaction.atomic())
            with connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL lock_timeout = '{PATIENCE_SECONDS}s'")
                cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", LOCK)
        else:
            path = settings.DIBS_HOME / "migration.lock"
            with suppress(OSError):  # it exists, or connecting will say what is wrong
                path.touch(0o600, exist_ok=False)
            lock = held.enter_context(closing(sqlite3.connect(path, timeout=PATIENCE_SECONDS)))
            lock.execute("BEGIN EXCLUSIVE")
        notice.cancel()
        yield
