"""Slow, stalled and heavy callers, beside one who only wants an answer."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from itertools import repeat

import pytest
from django.test import Client

from hosting.http import connections, lanes, receiving
from intake import reports
from intake.models import GitHubConnection
from operations.bodies import MEGABYTE
from tests.hosting.fetching import fetch
from tests.support.factories import make_api
from tests.support.services import eventually
from tests.support.stalling import send_raw, start_request

pytestmark = pytest.mark.only_on("sqlite")

REPORTS = "/api/v1/projects/WEB/reports"
EXPORT = "/api/v1/projects/WEB/issues/export"
MORE_THAN_THE_THREADS = 14
TOKEN = "a" * 32


@pytest.fixture
def keep():
    """Closes the sockets that it is given, after the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def cookie(boss):
    client = Client()
    client.force_login(boss.agent.member.user, "django.contrib.auth.backends.ModelBackend")
    return f"csrftoken={TOKEN}; dibs_session={client.session.session_key}"


@pytest.fixture
def endless_exports(monkeypatch):
    """Each export's thread is in the list once it has begun, and None once it was given up."""
    events = []

    def endless(chunks, names):
        events.append(threading.current_thread().name)
        try:
            yield from repeat("x" * 100_000)
        finally:
            events.append(None)

    monkeypatch.setattr("intake.exports.formats._csv", endless)
    return events


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.3)


def report(name="a", padding=0):
    return f'<testsuite><testcase name="{name}"/>{" " * padding}</testsuite>'.encode()


def response_on(caller):
    response = HTTPResponse(caller)
    response.begin()
    return response


def test_stalled_bodies_hold_up_nobody_on_any_route(live_url, boss, cookie, keep):
    boss.connect_github(project="WEB", repository="acme/shop")
    hook = f"/hooks/github/{GitHubConnection.objects.get().url_token}"
    paths = (REPORTS, "/api/v1/projects", "/api/v1/leases/next", "/mcp", hook)
    for path in (*paths, "/login", "/admin/login/", "/projects/WEB/upload"):
        form = {"Cookie": cookie, "Content_Type": "application/x-www-form-urlencoded"}
        for _ in range(MORE_THAN_THE_THREADS):
            keep(start_request(live_url, f"POST {path}", boss.key, b"{", Content_Length=99, **form))
    assert fetch(live_url, "/api/v1/me", boss.key).status == 200
    assert fetch(live_url, REPORTS, boss.key, "POST", report()).status == 200


def test_unread_exports_hold_up_nobody_and_end_with_their_callers(
    live_url, boss, cookie, endless_exports
):
    with ExitStack() as callers:
        for path in (EXPORT, "/projects/WEB/issues.csv") * (MORE_THAN_THE_THREADS // 2):
            callers.enter_context(start_request(live_url, f"GET {path}", boss.key, Cookie=cookie))
        eventually(lambda: len(endless_exports) == MORE_THAN_THE_THREADS, what="every export")
        assert fetch(live_url, "/api/v1/me", boss.key).status == 200
        assert json.loads(fetch(live_url, f"{EXPORT}?format=json", boss.key).text) == []
    eventually(lambda: endless_exports.count(None) == MORE_THAN_THE_THREADS, what="their ends")
    assert set(endless_exports) == {"dibs-downloads_0", None}


def test_uploads_wait_their_turn_and_leave_the_threads_to_others(live_url, boss, monkeypatch):
    go, upload, large = threading.Event(), reports.upload, lanes.SMALL_UPLOAD_BYTES

    def held_up(*arguments, run="", **options):
        assert not run or go.wait(60)
        return upload(*arguments, **options)

    def send(body, query=""):
        return fetch(live_url, REPORTS + query, boss.key, "POST", body).status

    monkeypatch.setattr(reports, "upload", held_up)
    with ThreadPoolExecutor(16) as threads:
        shards = [threads.submit(send, report(n, large), "?run=ci") for n in range(16)]
        try:
            eventually(lambda: lanes.LARGE_UPLOADS.length == 16, what="every shard")
            assert fetch(live_url, "/api/v1/me", boss.key).status == 200
            assert send(report("small")) == 200
            monkeypatch.setattr(lanes, "MOST_QUEUED_UPLOADS", 16)
            assert send(report("one too many", large)) == 503
            monkeypatch.setattr(lanes, "MOST_QUEUED_UPLOADS", 0)
            assert fetch(live_url, REPORTS, "", "POST", report()).status == 401
        finally:
            go.set()
    assert [shard.result() for shard in shards] == [200] * 16
    assert len(boss.list_reports(project="WEB")["items"]) == 17


def test_the_probes_answer_while_every_thread_is_taken(live_url, boss, monkeypatch, keep):
    go = threading.Event()
    monkeypatch.setattr("workspaces.rate_limit.count_request", lambda actor: go.wait(60))
    try:
        for _ in range(MORE_THAN_THE_THREADS):
            keep(start_request(live_url, "GET /api/v1/me", boss.key))
        eventually(lambda: lanes.CALLS.length == MORE_THAN_THE_THREADS, what="every call")
        assert [fetch(live_url, path).status for path in ("/healthz", "/readyz")] == [200, 200]
    finally:
        go.set()
        eventually(lambda: not lanes.CALLS.length, what="the calls' ends")


@pytest.mark.parametrize(
    ("sent", "logged"),
    [
        (b"GET /healthz HTTP/1.1\r\nHo", "the rest of its headers"),
        (b"GET /healthz HTTP/1.1\r\n\r\nGET /healthz HT", "the rest of its headers"),
        (b"POST /login HTTP/1.1\r\nContent-Length: 9\r\n\r\na", "the rest of its body"),
        (b"POST /login HTTP/1.1\r\nContent-Length: 999999\r\n\r\na", "the rest of its body"),
        (b"", ""),
    ],
)
def test_a_stalled_request_is_hung_up_on(live_url, impatient, caplog, sent, logged):
    with send_raw(live_url, sent) as caller, suppress(ConnectionResetError):
        while caller.recv(4096):
            pass
    assert logged in caplog.text if logged else not caplog.text


def test_endless_headers_are_hung_up_on(live_url, caplog):
    with send_raw(live_url, b"GET / HTTP/1.1\r\nA: ") as caller, pytest.raises(ConnectionError):
        for _ in range(100):
            caller.sendall(b"a" * MEGABYTE)
    assert "its headers are over" in caplog.text


def test_an_unread_export_is_hung_up_on(live_url, boss, impatient, endless_exports, caplog):
    with start_request(live_url, f"GET {EXPORT}", boss.key):
        eventually(lambda: None in endless_exports, what="the export's end")
    assert "its reply unread" in caplog.text


def test_a_slow_sender_and_a_slow_answer_are_not_idle(live_url, boss, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 1)
    monkeypatch.setattr("workspaces.rate_limit.count_request", lambda actor: time.sleep(1.2))
    body = report()
    with start_request(live_url, f"POST {REPORTS}", boss.key, Content_Length=len(body)) as caller:
        for byte in body:
            time.sleep(1.2 / len(body))
            caller.sendall(bytes([byte]))
        assert response_on(caller).status == 200


@pytest.mark.parametrize(
    ("path", "sender", "size", "status"),
    [
        (REPORTS, "nobody", MEGABYTE, 401),
        ("/mcp", "nobody", MEGABYTE, 401),
        ("/hooks/github/unknown", "nobody", MEGABYTE, 404),
        ("/projects/WEB/upload", "nobody", MEGABYTE, 302),
        ("/login", "nobody", MEGABYTE, 302),
        (REPORTS, "read", MEGABYTE, 403),
        (REPORTS, "work", 100 * MEGABYTE + 1, 413),
        ("/api/v1/projects", "work", MEGABYTE + 1, 413),
        ("/projects/WEB/upload", "person", 101 * MEGABYTE, 413),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(live_url, cookie, path, sender, size, status):
    key = make_api(sender).key if sender in ("read", "work") else ""
    headers = {"Content_Length": size, "Cookie": cookie if sender == "person" else ""}
    with start_request(live_url, f"POST {path}", key, **headers) as caller:
        assert response_on(caller).status == status


def test_a_body_in_chunks_is_held_to_the_same_rules(live_url, boss):
    def send(key, path=REPORTS):
        return fetch(live_url, path, key, "POST", iter([report(padding=MEGABYTE)])).status

    assert [send(boss.key), send(""), send(boss.key, "/api/v1/projects")] == [200, 401, 413]


def test_a_body_that_breaks_off_stores_nothing(live_url, boss):
    with start_request(live_url, f"POST {REPORTS}", boss.key, report(), Content_Length=999):
        eventually(lambda: receiving.Body.spooled_by_all, what="the body's start")
    eventually(lambda: not receiving.Body.spooled_by_all, what="the body to be dropped")
    assert boss.list_reports(project="WEB")["items"] == []


def test_bodies_share_a_bounded_part_of_the_disk(live_url, boss, monkeypatch):
    def send():
        return fetch(live_url, REPORTS, boss.key, "POST", report(padding=100_000)).status

    monkeypatch.setattr(receiving, "MOST_SPOOLED_BYTES", MEGABYTE)
    most = b" " * (MEGABYTE + 1)
    with start_request(live_url, f"POST {REPORTS}", boss.key, most, Content_Length=2 * MEGABYTE):
        eventually(lambda: receiving.Body.spooled_by_all == len(most), what="the stalled body")
        assert send() == 503
        assert fetch(live_url, "/api/v1/me", boss.key).status == 200
    eventually(lambda: send() == 200, what="room")
