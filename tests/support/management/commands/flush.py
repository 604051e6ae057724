"""Stands in for Django's `flush`, which runs after each test that commits."""

from django.core.management import BaseCommand
from django.db import connection, transaction

# Django would delete these rows and make the same ones again. No test changes them.
KEPT = {"django_content_type", "auth_permission"}


class Command(BaseCommand):
    requires_system_checks = ()
    stealth_options = (
        "allow_cascade",
        "database",
        "inhibit_post_migrate",
        "interactive",
        "reset_sequences",
    )

    def handle(self, **options):
        """Deleting a few rows is far quicker than PostgreSQL's TRUNCATE."""
        with transaction.atomic(), connection.cursor() as cursor:
            for table in sorted(set(connection.introspection.django_table_names()) - KEPT):
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
