"""A real server whose PostgreSQL goes away, freezes or turns read-only, and comes back."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.agent.surfaces import mcp_over_http
from tests.hosting.fetching import fetch
from tests.support.installation import Installation
from tests.support.services import Postgres, eventually

pytestmark = [pytest.mark.only_on("postgresql"), pytest.mark.slow]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    postgres = Postgres()
    site = Installation(tmp_path_factory.mktemp("site"), postgres.url)
    try:
        site.postgres, site.key = postgres, site.owner_key()
        site.log = site.serve().log
        yield site
    finally:
        site.stop()
        postgres.remove()


def statuses(site, count=24):
    """Enough calls at once to fill the pool."""
    with ThreadPoolExecutor(12) as threads:
        replies = threads.map(lambda _: fetch(site.url, "/api/v1/inbox", site.key), range(count))
        return {reply.status for reply in replies}


def test_a_restart_between_two_calls_costs_no_call(site):
    assert statuses(site) == {200}
    site.postgres.stop("fast")
    site.postgres.start()
    eventually(lambda: fetch(site.url, "/readyz").status == 200, 10, "readiness")
    assert statuses(site) == {200}


def test_while_the_database_is_away_everyone_is_told_so_and_service_returns(site):
    with mcp_over_http(site.url, site.key) as mcp:
        assert statuses(site) == {200}
        site.postgres.stop()
        try:
            assert statuses(site, 100) == {503}
            rest = fetch(site.url, "/api/v1/leases/next?session_id=s", site.key, "POST")
            tool = mcp.result("claim_next_task", session_id="s", wait_seconds=30)
            listing = fetch(site.url, "/mcp", site.key, "POST", '{"method": "tools/list"}')
            page = fetch(site.url, "/board", Cookie=f"dibs_session={'a' * 32}")
            probes = [fetch(site.url, path).status for path in ("/healthz", "/readyz")]
        finally:
            site.postgres.start()
        eventually(lambda: fetch(site.url, "/readyz").status == 200, 10, "readiness")
        assert statuses(site) == {200}
        assert mcp.call("list_agent_inbox")["tasks"] == []
    assert (json.loads(rest.text)["code"], rest.headers["Retry-After"]) == ("busy", "1")
    assert tool.is_error
    assert tool.structured_content == json.loads(rest.text) == json.loads(listing.text)
    assert (page.status, page.headers["Refresh"]) == (503, "5")
    assert "The database is away" in page.text
    assert probes == [200, 503]
    assert "couldn't get a connection after" not in site.log.read_text(), (
        "a caller was kept waiting"
    )


def test_while_the_database_is_frozen_everyone_is_told_so_and_service_returns(site):
    claim = "/api/v1/leases/next?session_id=s&wait_seconds=50"
    with mcp_over_http(site.url, site.key) as mcp, ThreadPoolExecutor(4) as threads:
        waiter = threads.submit(fetch, site.url, claim, site.key, "POST")
        assert statuses(site) == {200}
        with site.postgres.frozen():
            tool = threads.submit(mcp.result, "list_agent_inbox")
            page = threads.submit(fetch, site.url, "/board", Cookie=f"dibs_session={'a' * 32}")
            calls = threads.submit(statuses, site, 100)
            assert [fetch(site.url, path).status for path in ("/healthz", "/readyz")] == [200, 503]
            assert calls.result() == {503}
            assert tool.result().structured_content["code"] == "busy"
            assert json.loads(waiter.result().text)["code"] == "busy"
            assert "The database is away" in page.result().text
        eventually(lambda: fetch(site.url, "/readyz").status == 200, 20, "readiness")
        assert statuses(site) == {200}
    assert "PostgreSQL does not answer" in site.log.read_text()


def test_a_read_only_database_is_not_ready_and_refuses_writes_until_it_is_writable(site):
    def set_read_only(value):
        with psycopg.connect(site.postgres.url, autocommit=True) as connection:
            connection.execute("SET default_transaction_read_only = off")
            connection.execute(f"ALTER DATABASE postgres SET default_transaction_read_only={value}")

    def create_project(key="NEW"):
        return site.request("POST", "/api/v1/projects", site.key, {"key": key, "name": key})

    create_project("WEB")
    set_read_only("on")
    try:
        site.postgres.stop("fast")
        site.postgres.start()
        eventually(lambda: "read-only" in fetch(site.url, "/readyz").text, 10, "the refusal")
        status, problem = create_project()
        with mcp_over_http(site.url, site.key) as mcp:
            tool = mcp.result("create_issue", project="WEB", title="A fault")
    finally:
        set_read_only("off")
    assert (status, problem["code"]) == (503, "busy")
    assert "read-only" in problem["detail"]
    assert tool.structured_content == problem
    eventually(lambda: create_project()[0] == 201, 10, "a write")
