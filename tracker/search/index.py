"""Queries on the index: FTS5 on SQLite, and GIN over a tsvector on PostgreSQL."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import Q
from django.db.models.expressions import RawSQL

from operations import sql


class Dialect(NamedTuple):
    both: str
    either: str
    but_not: str
    prefix: str
    table: str
    issue_id: str
    matches: str
    join: str


POSTGRESQL = Dialect(
    " & ", " | ", " & !", ":*", "tracker_issueterms", "issue_id", "terms @@ {}::tsquery", "JOIN"
)
# CROSS JOIN has SQLite start from the index, which gives the newest first and can stop early.
SQLITE = Dialect(
    " AND ", " OR ", " NOT ", "*", "issue_search", "rowid", "issue_search MATCH {}", "CROSS JOIN"
)
DIALECT = POSTGRESQL if connection.vendor == "postgresql" else SQLITE


class Scope(NamedTuple):
    """The issues that count. Each list that is not empty narrows them."""

    workspace_id: int
    project_ids: Sequence[int] = ()
    statuses: Sequence[str] = ()


def all_of(terms: Sequence[str]) -> str:
    return DIALECT.both.join(terms)


def all_begun(words: Sequence[str]) -> str:
    return all_of([word + DIALECT.prefix for word in words])


def either(query: str, other: str) -> str:
    return f"({query}){DIALECT.either}({other})"


def without(query: str, other: str) -> str:
    return f"({query}){DIALECT.but_not}({other})"


def newest(
    queries: Sequence[str], scope: Scope, limit: int, before: int | None = None
) -> list[tuple[int, str, int]]:
    """The id, title and project id of each query's newest `limit` issues, in no order."""
    issue_id = f"t.{DIALECT.issue_id}"
    values: dict[str, int | str] = {f"query{n}": query for n, query in enumerate(queries)}
    conditions = [f"i.workspace_id = {scope.workspace_id:d}"]
    conditions += [f"{issue_id} < {before:d}"] if before else []
    for column, allowed in (("project_id", scope.project_ids), ("status", scope.statuses)):
        named = {f"{column}{n}": value for n, value in enumerate(allowed)}
        values |= named
        conditions += [f"i.{column} IN ({', '.join(map('%({})s'.format, named))})"] if named else []
    selects = (
        f"""SELECT * FROM (
            SELECT i.id, i.title, i.project_id
            FROM {DIALECT.table} t {DIALECT.join} tracker_issue i ON i.id = {issue_id}
            WHERE t.{DIALECT.matches.format(f"%(query{n})s")} AND {" AND ".join(conditions)}
            ORDER BY {issue_id} DESC LIMIT {limit:d}
        ) found"""
        for n in range(len(queries))
    )
    return sql.fetch(" UNION ".join(selects), **values)


def as_filter(query: str) -> Q:
    """For a queryset of issues."""
    ids = f"SELECT {DIALECT.issue_id} FROM {DIALECT.table} WHERE {DIALECT.matches.format('%s')}"
    return Q(pk__in=RawSQL(ids, [query]))
