import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leases.waiting import watcher
from operations.refusal import Refusal
from tests.agent.surfaces import mcp_over_http
from tests.hosting.fetching import fetch
from tests.support.api import Refused
from tests.support.races import together
from tests.support.services import eventually
from workspaces import keys, rate_limit


@pytest.fixture
def limit(settings, monkeypatch):
    monkeypatch.setattr(rate_limit, "allowances", {})
    return lambda requests: setattr(settings, "DIBS_RATE_LIMIT", requests)


def is_admitted(actor):
    try:
        rate_limit.count_request(actor)
    except Refusal:
        return False
    return True


def test_a_key_past_its_limit_is_told_how_long_to_wait(clock, alpha, beta, limit):
    limit(3)
    for _ in range(3):
        alpha.list_agent_inbox()
    clock.advance(seconds=20.5)
    response = alpha.response("claim_next_task")
    assert (response.status_code, response["Retry-After"]) == (429, "40")
    assert response.json()["code"] == "rate_limited"
    beta.list_agent_inbox()
    clock.advance(seconds=39)
    alpha.refused("rate_limited").list_agent_inbox()
    clock.advance(seconds=0.5)
    alpha.list_agent_inbox()


def test_a_clock_set_back_locks_nobody_out(clock, alpha, limit):
    limit(1)
    alpha.list_agent_inbox()
    clock.advance(hours=-1)
    alpha.list_agent_inbox()


def test_processes_share_one_limit(clock, alpha, limit, monkeypatch):
    limit(1050)
    actor, processes = keys.authenticate(f"Bearer {alpha.key}"), [{}, {}, {}]
    admitted = 0
    for turn in range(1200):
        monkeypatch.setattr(rate_limit, "allowances", processes[turn % 3])
        admitted += is_admitted(actor)
    assert admitted == 1050


def test_concurrent_requests_are_counted_exactly(transactional_db, clock, alpha, limit):
    limit(5)
    actor = keys.authenticate(f"Bearer {alpha.key}")
    assert sum(together([lambda: is_admitted(actor)] * 10)) == 5


def test_at_the_default_limit_one_request_in_120_costs_a_query(clock, alpha, limit):
    limit(12_000)
    actor = keys.authenticate(f"Bearer {alpha.key}")
    assert is_admitted(actor)
    with CaptureQueriesContext(connection) as queries:
        assert all(is_admitted(actor) for _ in range(119))
    assert not queries


def test_rest_and_mcp_draw_on_one_limit(live_url, clock, alpha, limit):
    limit(2)
    with mcp_over_http(live_url, alpha.key) as mcp:
        mcp.call("list_agent_inbox")
        alpha.list_agent_inbox()
        with pytest.raises(Refused) as refusal:
            mcp.call("claim_next_task", session_id="s", wait_seconds=30)
    assert refusal.value.problem == alpha.refused("rate_limited").list_agent_inbox()


def test_a_call_that_waits_for_work_counts_once(live_url, boss, alpha, limit):
    limit(1)
    filing = threading.Thread(
        target=together, args=[[lambda: eventually(lambda: watcher.waiters) and boss.pool_issue()]]
    )
    filing.start()
    response = fetch(
        live_url, "/api/v1/leases/next?session_id=s&wait_seconds=40", alpha.key, "POST"
    )
    filing.join()
    assert response.status == 200
    assert "bug:WEB-1" in response.text
