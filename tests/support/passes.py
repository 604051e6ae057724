import pytest


def first_on_both_databases(first, *others):
    """For long walks whose cases differ in Python and not in SQL: the others run on SQLite only."""
    return [first, *(pytest.param(each, marks=pytest.mark.only_on("sqlite")) for each in others)]
