"""A long wait is no freeze."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
from django.db import connection

from operations.postgresql import watchdog
from tests.hosting.fetching import fetch
from tests.support.services import eventually

pytestmark = pytest.mark.only_on("postgresql")


@pytest.fixture
def probes(monkeypatch):
    """One item for each time that the watchdog has asked the server."""
    asked, ask = [], watchdog.Watchdog._ask
    monkeypatch.setattr(watchdog, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(watchdog.Watchdog, "_ask", lambda self: asked.append(ask(self)))
    return asked


def holding_the_projects(**options):
    holder = psycopg.connect(**connection.get_connection_params(), **options)
    holder.execute("SELECT 1 FROM tracker_project FOR UPDATE")
    return holder


def rename(url, key):
    return fetch(url, "/api/v1/projects/WEB", key, "PATCH", '{"name": "Shop"}').status


@pytest.mark.parametrize(("seconds", "application"), [(60, ""), (0, "psql")])
def test_a_wait_for_a_lock_is_not_cut_off(
    live_url, boss, probes, monkeypatch, seconds, application
):
    monkeypatch.setattr(watchdog, "DESERTED_AFTER", timedelta(seconds=seconds))
    with ThreadPoolExecutor() as threads:
        with holding_the_projects(application_name=application):
            call = threads.submit(rename, live_url, boss.key)
            eventually(lambda: len(probes) >= 3, what="three probes")
            assert not call.done()
        assert call.result() == 200


def test_the_locks_of_a_process_that_vanished_are_freed(live_url, boss, probes, monkeypatch):
    monkeypatch.setattr(watchdog, "DESERTED_AFTER", timedelta(0))
    vanished = holding_the_projects()
    try:
        assert rename(live_url, boss.key) == 200
    finally:
        vanished.close()
