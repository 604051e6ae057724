"""`dibs mcp` on the wire: its start, its end, and messages that are not what they should be."""

import json
import subprocess
import sys

import pytest

from tests.agent.machine import DIBS
from tests.agent.raw_editor import RawEditor
from tests.agent.stub_server import STALL, StubServer
from tests.support.services import free_port

pytestmark = pytest.mark.only_on("sqlite")

STATELESS = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}


def request(number, method, **parameters):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": parameters})


def replies(machine, *lines):
    output = machine.dibs("mcp", input="\n".join(lines)).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_it_lists_its_tools_without_loading_anything_heavy(laptop):
    command = [sys.executable, "-X", "importtime", *DIBS[1:], "mcp"]
    asked = request(1, "tools/list")
    done = subprocess.run(command, input=asked, env=laptop.env, capture_output=True, text=True)
    assert len(json.loads(done.stdout)["result"]["tools"]) > 10
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "dibs.plugin.stdio" in imported and not imported & {"mcp", "pydantic", "django"}


def test_a_stalled_server_does_not_hold_up_the_tools_even_at_the_first_start(machine, alpha):
    tools = [{"name": "start_work", "inputSchema": {"type": "object"}}]
    with StubServer((200, {"result": {"tools": tools}}), STALL) as server:
        machine.log_in(server.url, alpha)
        machine.dibs("connect", "codex")
        assert server.answers == [STALL]
        (reply,) = replies(machine, request(1, "tools/list"))
        assert reply["result"]["tools"] == tools
        assert len(server.requests) <= 2  # It did not sit out one request and try another.


def test_calls_that_are_running_when_the_input_ends_are_answered(laptop, boss):
    issue = {"project": "WEB", "title": "A"}
    calls = [request(n, "tools/call", name="create_issue", arguments=issue) for n in range(3)]
    made = [reply["result"]["structuredContent"]["ref"] for reply in replies(laptop, *calls)]
    assert sorted(made) == ["WEB-1", "WEB-2", "WEB-3"]


def test_a_bad_message_gets_an_error_and_the_next_is_served(laptop):
    editor = RawEditor(laptop)
    newer = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    for line, code in [
        ("{", -32700),
        ("[" * 100_000, -32700),
        ("[1]", -32600),
        ('{"id": 1}', -32600),
        ('{"id": 1, "method": ["x"], "params": 3}', -32601),
        (request(1, "resources/list"), -32601),
        (request(1, "tools/call", name=3), -32602),
        (request(1, "tools/call", name="list_holds", arguments=[1]), -32602),
        (request(1, "tools/list", **newer), -32022),
    ]:
        print(line, file=editor.process.stdin, flush=True)
        assert editor.reply()["error"]["code"] == code
    assert editor.call("create_issue", project="WEB", title="語 💥")["title"] == "語 💥"


def test_a_list_without_a_handshake_says_how_it_may_be_cached(laptop):
    (reply,) = replies(laptop, request("a", "tools/list", **STATELESS))
    assert {"ttlMs": 0, "resultType": "complete"}.items() <= reply["result"].items()


def test_a_variable_that_was_passed_on_empty_hides_no_other(machine, live_url, alpha, settings):
    host = "127.1"  # Loopback, but not spelt so that the proxy is passed over anyway.
    settings.ALLOWED_HOSTS = [host]
    machine.log_in(live_url.replace("127.0.0.1", host), alpha)
    env = {"HTTP_PROXY": f"http://127.0.0.1:{free_port()}", "NO_PROXY": host, "no_proxy": ""}
    assert RawEditor(machine, env=env).call("list_holds")["leases"] == []
