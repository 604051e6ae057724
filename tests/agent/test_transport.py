import io
import json
import subprocess
import sys

import pytest

from dibs import Client, DibsError, Refused, Unreachable
from dibs.client import connection, transport
from dibs.client.logins import Login, find_login, normal_url, store_login
from tests.agent.stub_server import HANG_UP, STALL, StubServer

BUSY = (503, {"code": "busy", "detail": "Busy."}, {"Retry-After": "0"})

pytestmark = pytest.mark.usefixtures("machine")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_PAUSE", 0.001)


def test_a_write_is_retried_under_one_request_id():
    with StubServer(HANG_UP, BUSY, (502, b"Bad gateway"), (200, {"ref": "WEB-1"})) as server:
        client = Client(server.url, "key")
        assert client.create_issue("WEB", "Title") == {"ref": "WEB-1"}
        client.create_issue("WEB", "Title")
    ids = [request.headers["Idempotency-Key"] for request in server.requests]
    assert len(ids) == 5 and len(set(ids[:4])) == 1 and ids[4] != ids[0]


def test_a_retried_upload_sends_the_whole_file_again():
    content, sent = b"x" * 600_000, []
    with StubServer(BUSY, (200, {})) as server:
        client = Client(server.url, "key")
        client.upload("upload_report", io.BytesIO(content), sent.append, project="WEB")
    assert [request.body for request in server.requests] == [content, content]
    assert sent[-1] == len(content) > sent[0]


def test_a_refusal_is_not_retried():
    problem = {"code": "held", "detail": "Held.", "holder": {"agent": "ada"}}
    with StubServer((409, problem)) as server, pytest.raises(Refused) as caught:
        Client(server.url, "key").claim_task("bug:WEB-1")
    assert (caught.value.status, caught.value.code) == (409, "held")
    assert caught.value.problem["holder"] == {"agent": "ada"}
    assert len(server.requests) == 1


def test_a_stalled_server_times_out():
    with StubServer(STALL) as server, pytest.raises(Unreachable, match="timed out"):
        Client(server.url, "key", timeout=0.05, retries=1).call("whoami")


def test_a_connection_closed_while_idle_costs_no_retry():
    with StubServer((200, {}), HANG_UP, (200, {"agent": "ada"})) as server:
        client = Client(server.url, "key", retries=0)
        client.call("whoami")
        assert client.call("whoami") == {"agent": "ada"}


def test_the_key_does_not_follow_a_redirect():
    with StubServer((200, {})) as other, StubServer((302, b"", {"Location": other.url})) as server:
        with pytest.raises(DibsError, match=f"redirects to {other.url}"):
            Client(server.url, "key").call("whoami")
        assert other.requests == []


@pytest.mark.parametrize("answer", [(200, b"<html>"), (404, b"Nope"), (400, {"error": 1})])
def test_another_kind_of_server_is_named_as_such(answer):
    with StubServer(answer) as server, pytest.raises(DibsError, match="not as Dibs does"):
        Client(server.url, "key").call("whoami")


@pytest.mark.parametrize(("status", "cause"), [(413, "too large"), (408, "slow"), (429, "rate")])
def test_a_proxys_refusal_is_not_blamed_on_the_url(status, cause):
    with StubServer((status, b"<html>")) as server, pytest.raises(DibsError, match=cause) as caught:
        Client(server.url, "key").upload("upload_report", io.BytesIO(b"x"), project="WEB")
    assert "proxy" in str(caught.value) and "Check the URL" not in str(caught.value)


def test_half_an_emoji_is_sent_as_valid_json():
    with StubServer((200, {})) as server:
        Client(server.url, "key").create_issue("WEB", "é \\\ud83d")
    assert json.loads(server.requests[0].body.decode())["title"] == "é \\\ud83d"


def test_text_in_a_path_or_query_stays_text():
    with StubServer((200, {"task": {}})) as server:
        client = Client(server.url, "key", session_id="s")
        client.get_task("../me?x=1 #é")
        client.list_agent_inbox(label="a&b=c", include_held=True)
    assert [request.path for request in server.requests] == [
        "/api/v1/tasks/..%2Fme%3Fx%3D1%20%23%C3%A9",
        "/api/v1/inbox?session_id=s&include_held=true&label=a%26b%3Dc",
    ]


def test_the_environments_proxy_is_used_but_not_for_this_machine(monkeypatch):
    with StubServer((200, {"by": "proxy"})) as proxy, StubServer((200, {"by": "server"})) as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "other.invalid")
        assert Client(server.url, "key").call("whoami") == {"by": "server"}
        monkeypatch.setattr(connection, "is_loopback", lambda host: False)
        assert Client(server.url, "key").call("whoami") == {"by": "proxy"}
    assert proxy.requests[0].path == f"{server.url}/api/v1/me"


def test_a_stored_key_is_bound_to_its_url(monkeypatch):
    store_login(Login("https://a.example", "key-a", "ada"), default=True)
    store_login(Login("https://a.example", "key-b", "bob"), default=False)
    assert find_login().key == "key-a"
    assert find_login(agent="BOB").key == "key-b"
    monkeypatch.setenv("DIBS_URL", "https://b.example")
    with pytest.raises(DibsError, match=r"No key is stored at https://b\.example"):
        find_login()


def test_the_environment_overrides_a_stored_key_unless_it_is_a_placeholder(monkeypatch):
    store_login(Login("https://a.example", "key-a", "ada"), default=True)
    monkeypatch.setenv("DIBS_KEY", "key-c")
    assert find_login() == Login("https://a.example", "key-c")
    assert "key-c" not in repr(find_login())
    for placeholder in ("${DIBS_KEY}", "$DIBS_KEY", "${env:DIBS_KEY}", ""):
        monkeypatch.setenv("DIBS_KEY", placeholder)
        assert find_login().key == "key-a"


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("localhost:8000", "http://localhost:8000"),
        ("Dibs.Example.com/", "https://dibs.example.com"),
        (" https://example.com/dibs/api/v1/ ", "https://example.com/dibs"),
        ("http://[::1]:8000/mcp", "http://[::1]:8000"),
    ],
)
def test_addresses_are_taken_as_people_type_them(typed, url):
    assert normal_url(typed) == url


@pytest.mark.parametrize(
    "typed", ["", "ftp://x", "http://x:port", "http://a b", "http://u:p@x", "http://a..b", "x/é"]
)
def test_other_addresses_are_refused(typed):
    with pytest.raises(DibsError, match="not the address of a server"):
        normal_url(typed)


def test_no_client_command_imports_django():
    script = """
import pkgutil, sys, importlib, dibs
for module in pkgutil.walk_packages(dibs.__path__, "dibs."):
    if not module.name.startswith(("dibs.server.", "dibs._server")):
        importlib.import_module(module.name)
print("dibs.plugin.stdio" in sys.modules, "django" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"
