"""Queries on the index: FTS5 on SQLite, and GIN over a tsvector on PostgreSQL."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Q
from django.db.models.expressions import RawSQL

NO_LATER = 2**63 - 1


class Dialect(NamedTuple):
    both: str
    either: str
    but_not: str
    prefix: str
    matching: str
    """The ids of the issues that match `{query}`."""
    ways: tuple[str, ...]
    """Joins of matching ids `m` to issues `i`. The next is tried if one finds too few."""


_FTS5 = "SELECT rowid AS id FROM issue_search WHERE issue_search MATCH {query}"
# CROSS JOIN has SQLite start from the index, which gives the newest first and can stop early.
SQLITE = Dialect(" AND ", " OR ", " NOT ", "*", _FTS5, (f"({_FTS5}) m CROSS JOIN tracker_issue i",))

_GIN = "SELECT issue_id AS id FROM tracker_issueterms WHERE terms @@ {query}::tsquery"
_AMONG_THE_NEWEST = """
    SELECT issue_id AS id FROM (
        SELECT * FROM tracker_issueterms WHERE issue_id < %(before)s
        ORDER BY issue_id DESC LIMIT 1000
    ) newest WHERE terms @@ {query}::tsquery
"""
# GIN has no order, so it would fetch every issue with a common word; and the planner, left to
# choose, reads all issues in search of a rare one. So the newest are read first, and GIN is asked
# only for what is rare among them. OFFSET 0 keeps the planner to that.
POSTGRESQL = Dialect(
    " & ",
    " | ",
    " & !",
    ":*",
    _GIN,
    (
        f"({_AMONG_THE_NEWEST}) m JOIN tracker_issue i",
        f"(SELECT id FROM ({_GIN} OFFSET 0) rare ORDER BY id DESC) m JOIN tracker_issue i",
    ),
)
DIALECT = POSTGRESQL if connection.vendor == "postgresql" else SQLITE


class Scope(NamedTuple):
    """The issues that count."""

    workspace_id: int
    project_id: int | None = None
    statuses: Sequence[str] = ()


class Match(NamedTuple):
    issue_id: int
    project_id: int
    title: str


def all_of(terms: Sequence[str]) -> str:
    return DIALECT.both.join(terms)


def all_begun(words: Sequence[str]) -> str:
    return all_of([word + DIALECT.prefix for word in words])


def either(query: str, other: str) -> str:
    return f"({query}){DIALECT.either}({other})"


def without(query: str, other: str) -> str:
    return f"({query}){DIALECT.but_not}({other})"


def as_filter(query: str) -> Q:
    """For a queryset of issues."""
    return Q(pk__in=RawSQL(DIALECT.matching.format(query="%s"), [query]))


def newest(queries: Sequence[str], scope: Scope, most: int, before: int = NO_LATER) -> list[Match]:
    """The newest `most` matches of each query, together and the newest first."""
    wanted = {f"query{number}": query for number, query in enumerate(queries)}
    found: set[Match] = set()
    for way in DIALECT.ways:
        rows = _fetch(way, wanted, scope, most, before) if wanted else []
        found |= {Match(*row[1:]) for row in rows}
        counts = Counter(row[0] for row in rows)
        wanted = {name: query for name, query in wanted.items() if counts[name] < most}
    return sorted(found, reverse=True)


def _fetch(
    way: str, queries: Mapping[str, str], scope: Scope, most: int, before: int
) -> list[tuple[Any, ...]]:
    statuses = {f"status{number}": status for number, status in enumerate(scope.statuses)}
    conditions = ["m.id < %(before)s", "i.workspace_id = %(workspace_id)s"]
    if scope.project_id:
        conditions.append("i.project_id = %(project_id)s")
    if statuses:
        conditions.append(f"i.status IN ({', '.join(f'%({name})s' for name in statuses)})")
    selects = (
        f"""SELECT * FROM (
            SELECT '{name}', i.id, i.project_id, i.title
            FROM {way.format(query=f"%({name})s")} ON i.id = m.id
            WHERE {" AND ".join(conditions)} ORDER BY m.id DESC LIMIT {most:d}
        ) found"""
        for name in queries
    )
    values = {"workspace_id": scope.workspace_id, "project_id": scope.project_id, "before": before}
    with connection.cursor() as cursor:  # Never prepared, as the best plan depends on the words.
        cursor.execute(" UNION ALL ".join(selects), {**values, **queries, **statuses})
        return cursor.fetchall()
