"""A disk that takes no more. A limit on the size of one process's files stands in for it."""

import json
import math
import resource
import tempfile
from contextlib import contextmanager

import psycopg
import pytest
from django.db import InternalError, OperationalError, connection, transaction

from operations import outages
from tests.hosting.fetching import fetch

pytestmark = pytest.mark.only_on("sqlite")


@contextmanager
def no_room_for(process):
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.slow
def test_a_full_disk_is_not_ready_and_refuses_writes_until_there_is_room(installation):
    key, url = installation.owner_key(), installation.url
    server = installation.serve()
    installation.request("POST", "/api/v1/projects", key, {"key": "WEB", "name": "Web"})
    report = f'<testsuite><testcase name="a"/>{" " * 200_000}</testsuite>'

    def replies():
        return [
            fetch(url, "/readyz"),
            fetch(url, "/api/v1/projects/WEB/issues", key, "POST", '{"title": "A fault"}'),
            fetch(url, "/api/v1/projects/WEB/reports", key, "POST", report),
        ]

    with no_room_for(server):
        assert fetch(url, "/healthz").status == 200
        for reply in replies():
            assert (reply.status, json.loads(reply.text)["code"]) == (503, "busy")
            assert "full or read-only" in reply.text
    assert [reply.status for reply in replies()] == [200, 201, 200]


def test_a_read_only_database_is_not_ready(transactional_db, client):
    connection.cursor().execute("PRAGMA query_only = 1")
    try:
        response = client.get("/readyz")
    finally:
        connection.cursor().execute("PRAGMA query_only = 0")
    assert (response.status_code, client.get("/readyz").status_code) == (503, 200)
    assert "read-only" in response.json()["detail"]


def test_without_a_folder_for_bodies_it_is_not_ready(live_url, boss, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    upload = fetch(live_url, "/api/v1/projects/WEB/reports", boss.key, "POST", " " * 200_000)
    assert (upload.status, fetch(live_url, "/readyz").status) == (503, 503)
    assert "gone" in caplog.text


def test_an_outage_in_a_middleware_is_no_failure(db, client, monkeypatch):
    def fail(*arguments):
        raise OperationalError("gone")

    monkeypatch.setattr("django.middleware.csrf.CsrfViewMiddleware.process_view", fail)
    client.raise_request_exception = False
    assert client.get("/login").status_code == 503


@pytest.mark.only_on("postgresql")
@pytest.mark.parametrize(
    "error",
    ["disk_full", "internal_error USING MESSAGE = 'could not extend file \"1\": File too large'"],
)
def test_a_postgresql_that_ran_out_of_room_is_not_ready_for_a_while(db, client, monkeypatch, error):
    monkeypatch.setattr(outages, "_found_full_at", -math.inf)
    with pytest.raises(outages.CannotWrite), outages.refusing_outages(), transaction.atomic():
        connection.cursor().execute(f"DO $$ BEGIN RAISE {error}; END $$")
    assert client.get("/readyz").status_code == 503
    monkeypatch.setattr(outages, "PRESUMED_FULL_SECONDS", 0)
    assert client.get("/readyz").status_code == 200


def test_a_postgresql_that_dies_during_a_commit_is_an_outage():
    def refusal(cause):
        error = InternalError(*cause.args)
        error.__cause__ = cause
        return outages.refusal_for(error)

    assert refusal(psycopg.InternalError("received 2 results from command 'COMMIT'")).code == "busy"
    assert refusal(psycopg.errors.InFailedSqlTransaction("A fault of ours")) is None
