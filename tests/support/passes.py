"""Which tests run on which database, and which of them `make test` leaves to `make test-rest`."""

import pytest

from tests.support import races

DATABASE_FIXTURES = {"db", "transactional_db", "installation"}


def first_on_both_databases(first, *others):
    """For long walks whose cases differ in Python and not in SQL: the others run on SQLite only."""
    return [first, *(pytest.param(each, marks=pytest.mark.only_on("sqlite")) for each in others)]


def runs_on(database, test):
    """PostgreSQL repeats only the tests that touch a database."""
    if marker := test.get_closest_marker("only_on"):
        return marker.args[0] == database
    uses_database = DATABASE_FIXTURES & set(test.fixturenames)
    return database == "sqlite" or bool(uses_database or test.get_closest_marker("django_db"))


def is_quick(database, test):
    """`make test` runs each test once, and on both databases only where they could differ."""
    if test.get_closest_marker("slow"):
        return False
    asks_for_it = test.get_closest_marker("only_on") or test.get_closest_marker("on_both")
    if "github" in test.fixturenames and not asks_for_it:  # A sync is dozens of transactions.
        return False
    return database == "sqlite" or bool(asks_for_it) or _is_race(test)


def _is_race(test):
    """It commits, in a module that uses `races`."""
    marker = test.get_closest_marker("django_db")
    commits = "transactional_db" in test.fixturenames or (
        marker and marker.kwargs.get("transaction")
    )
    racing = (races, races.staged, races.together)
    return bool(commits) and any(
        value is helper for value in vars(test.module).values() for helper in racing
    )
