import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hosting.logs import Formatter, redacted
from tests.agent.surfaces import mcp_over_http
from tests.hosting.fetching import fetch
from tests.support.factories import make_api
from tests.support.services import eventually

SECRET = "Zm9vYmFyLXF1eF9iYXotMTIzNDU2Nzg5MGFiY2RlZmd"


def total(url, key, name, **labels):
    response = fetch(url, "/metrics", key, Host="10.1.2.3:8000")
    assert response.status == 200, response.text
    return sum(
        sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def operators_key(**options):
    return make_api("read", member__user__is_staff=True, **options).key


def test_metrics_need_an_operators_key(client, boss):
    def status(key):
        return client.get("/metrics", headers={"Authorization": f"Bearer {key}"}).status_code

    keys = ("", "dibs_unknown", boss.key, operators_key(project="WEB"), operators_key())
    assert [status(key) for key in keys] == [401, 401, 403, 403, 200]


def test_metrics_show_the_work_and_how_far_the_worker_lags(live_url, clock, alpha):
    key = operators_key()
    tasks = [alpha.pool_issue() for _ in range(6)]
    alpha.claim_task(task_id=tasks[0], ttl_seconds=10)
    alpha.update(alpha.claim_task(task_id=tasks[1])["lease"], "release", question="Which?")
    alpha.claim_task(task_id=tasks[2])
    alpha.start_work(target="WEB")
    clock.advance(seconds=40)
    expected = {"tasks_free": 4, "tasks_parked": 1, "leases_live": 1, "claims_live": 1}
    for name, count in expected.items():
        assert total(live_url, key, f"dibs_{name}", workspace="default") == count, name
    assert total(live_url, key, "dibs_upkeep_lag_seconds") == 30


def test_refusals_are_counted_by_operation_on_rest_and_mcp(live_url, alpha):
    key = operators_key()

    def counts():
        labels = {"operation": "get_task", "code": "not_found"}
        return [
            total(live_url, key, "dibs_requests_total", surface=surface, **labels)
            for surface in ("api", "mcp")
        ]

    before = counts()
    fetch(live_url, "/api/v1/tasks/bug:WEB-9", alpha.key)
    with mcp_over_http(live_url, alpha.key) as mcp:
        mcp.result("get_task", task_id="bug:WEB-9")
    eventually(lambda: counts() == [count + 1 for count in before], 10, "the counts")


@pytest.mark.only_on("postgresql")
@pytest.mark.slow
def test_several_workers_share_their_counts_and_the_rate_limit(installation):
    key = installation.owner_key()
    scraper = installation.run("key", "add", "prometheus", "--user", "ana").stdout.strip()
    installation.env["DIBS_RATE_LIMIT"] = "150"
    installation.serve("--workers", "2")
    with ThreadPoolExecutor(8) as threads:
        replies = threads.map(lambda _: fetch(installation.url, "/api/v1/me", key), range(170))
        statuses = [reply.status for reply in replies]
    assert (statuses.count(200), statuses.count(429)) == (150, 20)

    def counted():
        return total(installation.url, scraper, "dibs_requests_total", surface="api")

    eventually(lambda: counted() == 170, 2, "every request to be counted")
    assert [counted() for _ in range(10)] == [170] * 10


@pytest.mark.parametrize(
    ("given", "is_kept"), [("from-the-proxy.1", True), ("two words", False), ("x" * 65, False)]
)
@pytest.mark.parametrize("path", ["/healthz", "/mcp"])
def test_every_reply_has_a_request_id(live_url, path, given, is_kept):
    answered = fetch(live_url, path, X_Request_ID=given).headers["X-Request-ID"]
    assert answered == given if is_kept else re.fullmatch("[0-9a-f]{16}", answered)


def test_a_failure_is_logged_under_its_requests_id_without_the_link(live_url, monkeypatch):
    def fail(token):
        raise RuntimeError("Broken")

    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(Formatter(as_json=True).format(record))
    monkeypatch.setattr(logging.getLogger("django.request"), "handlers", [handler])
    monkeypatch.setattr("workspaces.keys.digest", fail)
    response = fetch(live_url, f"/join/{SECRET}")
    [line] = map(json.loads, lines)
    assert (response.status, line["request"]) == (500, response.headers["X-Request-ID"])
    assert "RuntimeError: Broken" in line["message"]
    assert "/join/[hidden]" in line["message"]
    assert SECRET not in lines[0]


@pytest.mark.parametrize(
    "text",
    [
        "GET /join/{} 200",
        "Not Found: /hooks/github/{}",
        "key=dibs_{}",
        "{{'Authorization': 'Bearer {}'}}",
        "secret whsec_{}",
        "Cannot connect to redis://:{}@cache:6379/0",
        "postgresql://dibs:a@{}@db/dibs",
        "POST https://hooks.slack.com/services/T0/B0/{} failed",
        "DETAIL:  Failing row contains (1, {}, x).",
    ],
)
def test_secrets_are_hidden(text):
    assert SECRET[5:15] not in redacted(text.format(SECRET))
    assert "[hidden]" in redacted(text.format(SECRET))


def test_ordinary_text_is_left_alone():
    text = "dibs_session at http://127.0.0.1:8000/api/v1/tasks/bug:WEB-1 by ana@example.com"
    assert redacted(text) == text
