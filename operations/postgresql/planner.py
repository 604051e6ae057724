"""Keeps PostgreSQL's planner on the indexes during a large upload.

Autovacuum looks once a minute. Until then the planner takes a filling table for the small one that
it last saw, and reads all of it for each look-up, each foreign key check and each agent's claim.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db import connection

Row = TypeVar("Row")

FEWEST_NEW_PAGES = 4
FIRST_MILESTONE = 10_000
GROWN_TABLES = """
    SELECT relname FROM pg_class
    WHERE relname = ANY(%s) AND pg_table_is_visible(oid)
    AND pg_relation_size(oid) / current_setting('block_size')::int - relpages
        >= greatest(%s, %s * relpages)
"""


def with_fresh_statistics(batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
    """Between batches, analyse the tables that have doubled.

    A table that was large already never doubles, but one project's share of it may. So each time
    a long upload doubles its own count, every table that grew is analysed.
    """
    stored, milestone = 0, FIRST_MILESTONE
    for batch in batches:
        if stored >= milestone:
            _analyse(grown_by=0)
            milestone = 2 * stored
        elif stored:
            _analyse(grown_by=1)
        yield batch
        stored += len(batch)


def prefer_indexes() -> None:
    """Until the commit. Priced as on a spinning disk, a batch's look-ups lose to a full scan."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL random_page_cost = 1.1")


def _analyse(*, grown_by: int) -> None:
    # SQLite plans by the indexes alone.
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        ours = list(connection.introspection.django_table_names())
        cursor.execute(GROWN_TABLES, [ours, FEWEST_NEW_PAGES, grown_by])
        if tables := [connection.ops.quote_name(name) for (name,) in cursor.fetchall()]:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")
