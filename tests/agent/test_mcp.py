"""The endpoint at /mcp: its tools, its guards, and the size of its replies."""

import http.client
import json
import re
from urllib.parse import urlsplit

import pytest
from django import db
from jsonschema import Draft202012Validator
from mcp import MCPError

from config.operations import OPERATIONS
from dibs import guidance
from dibs.plugin.upstream import HEADERS
from leases.waiting import watcher
from operations.mcp.tools import as_tool
from operations.refusal import STATUS_BY_CODE
from tests.agent.surfaces import mcp_over_http, mcp_over_stdio
from tests.support.api import Refused
from tests.support.factories import make_api
from tests.support.services import eventually

TOOLS = {name: as_tool(op) for name, op in OPERATIONS.items() if op.tool}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def mcp(live_url, alpha):
    with mcp_over_http(live_url, alpha.key) as surface:
        yield surface


def send(url, key, message, method="POST", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", **headers}
    body = message if isinstance(message, bytes) else json.dumps(message)
    connection.request(method, "/mcp", body, HEADERS | headers)
    return connection


def answer(*arguments, **headers):
    connection = send(*arguments, **headers)
    response = connection.getresponse()
    reply = response.status, json.load(response)
    connection.close()
    return reply


def tool_call(name, **arguments):
    return LIST | {"method": "tools/call", "params": {"name": name, "arguments": arguments}}


def size(result):
    return len(result.content[0].text.encode())


@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_is_one_that_every_client_can_load(name):
    tool, schema = TOOLS[name], TOOLS[name].input_schema
    assert re.fullmatch("[a-z_]{1,24}", name) and 20 < len(tool.description) < 2000
    hints = tool.annotations.model_dump(exclude={"title"})
    assert len(hints) == 4 and all(isinstance(hint, bool) for hint in hints.values())
    assert hints["read_only_hint"] == (OPERATIONS[name].method == "GET")

    Draft202012Validator.check_schema(schema)
    assert not re.search(r'"(\$ref|\$defs|anyOf|oneOf|allOf)"', json.dumps(schema))
    assert set(schema["properties"]) - {"full"} == set(OPERATIONS[name].validator.fields)
    assert_plain(schema)


def assert_plain(schema):
    for argument in schema["properties"].values():
        assert argument["type"] != "object"
        assert all(choice and isinstance(choice, str) for choice in argument.get("enum", []))
        assert "enum" not in argument or argument["type"] == "string"
        assert argument["type"] != "array" or isinstance(argument["items"]["type"], str)
        if argument["type"] == "array" and argument["items"]["type"] == "object":
            assert_plain(argument["items"])


def test_the_instructions_fit_every_client_and_cover_the_refusals():
    for ending in (guidance.OVER_HTTP, guidance.OVER_STDIO.format(session_id="x" * 40)):
        assert len(guidance.INSTRUCTIONS + ending) < 2048
    opening = guidance.INSTRUCTIONS[:512]
    assert all(word in opening for word in ("start_work", "claim_next_task", "stop editing"))
    conflicts = {code for code, status in STATUS_BY_CODE.items() if status == 409} - {"conflict"}
    assert conflicts <= set(re.findall(r"\w+", guidance.INSTRUCTIONS))


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_both_eras_on_both_transports_carry_on_across_a_restart(installation, machine):
    key = installation.owner_key()
    server = installation.serve()
    installation.request("POST", "/api/v1/projects", key, {"key": "WEB", "name": "Web"})
    env = {"DIBS_URL": installation.url, "DIBS_KEY": key}
    with (
        mcp_over_http(installation.url, key, "legacy") as old_http,
        mcp_over_http(installation.url, key, "auto") as new_http,
        mcp_over_stdio(machine, "legacy", env=env) as old_stdio,
        mcp_over_stdio(machine, "auto", env=env) as new_stdio,
    ):
        clients = (old_http, new_http, old_stdio, new_stdio)
        assert [each.client.protocol_version for each in clients] == [
            "2025-11-25",
            "2026-07-28",
        ] * 2
        leases = []
        for number, client in enumerate(clients):
            assert "start_work" in client.client.instructions
            client.call("create_issue", project="WEB", title="A fault", assignee="any_agent")
            leases.append(client.call("claim_next_task", session_id=f"s{number}")["lease"])

        server.terminate()
        server.wait()
        installation.serve()
        for client, lease in zip(clients, leases, strict=True):
            assert [tool.name for tool in client.tools()] == list(TOOLS)
            quoted = {name: lease[name] for name in ("task_id", "session_id", "generation")}
            done = client.call("update_task_lease", **quoted, action="complete")
            assert done["lease"]["state"] == "completed"


def test_nothing_is_listed_without_a_valid_key_host_and_origin(live_url, alpha):
    assert answer(live_url, alpha.key, LIST, Origin=live_url)[0] == 200
    for key, headers, expected in [
        ("", {}, (401, "unauthenticated")),
        ("${DIBS_KEY}", {}, (401, "unauthenticated")),
        (alpha.key, {"Origin": "https://elsewhere.example"}, (403, "forbidden")),
        (alpha.key, {"Origin": "http://127.0.0.1:1"}, (403, "forbidden")),
        (alpha.key, {"Origin": "http://127.0.0.1"}, (403, "forbidden")),
        (alpha.key, {"Origin": live_url.replace("http", "https")}, (403, "forbidden")),
        (alpha.key, {"Origin": "null"}, (403, "forbidden")),
        (alpha.key, {"Host": "elsewhere.example"}, (400, "invalid")),
    ]:
        status, problem = answer(live_url, key, LIST, **headers)
        assert (status, problem["code"]) == expected


def test_behind_a_proxy_the_origin_is_the_public_url(live_url, alpha, settings):
    settings.DIBS_PUBLIC_URL = "https://dibs.example"
    for origin, status in [
        ("https://dibs.example", 200),
        ("https://Dibs.example:443", 200),
        ("https://dibs.example:8443", 403),
        ("http://dibs.example", 403),
    ]:
        assert answer(live_url, alpha.key, LIST, Origin=origin)[0] == status


def test_geminis_own_argument_is_passed_over_by_tools_alone(laptop, mcp, alpha):
    with mcp_over_stdio(laptop) as stdio:
        for surface in (mcp, stdio):
            assert surface.call("list_holds", wait_for_previous=True)["leases"] == []
            assert surface.call("create_issue", project="WEB", title="A", wait_for_previous=False)
            with pytest.raises(Refused, match="Unknown argument"):
                surface.call("list_holds", wait_for_next=True)
    alpha.refused("invalid").create_issue(project="WEB", title="A", wait_for_previous=True)


@pytest.mark.parametrize("unset", ["none", None])
def test_a_priority_can_be_unset(mcp, unset):
    assert "none" in TOOLS["update_issue"].input_schema["properties"]["priority"]["enum"]
    mcp.call("create_issue", project="WEB", title="A", priority="high")
    changed = mcp.call("update_issue", ref="WEB-1", priority=unset, title="none")
    assert (changed["priority"], changed["title"]) == (None, "none")


def test_a_keys_scope_holds_for_tools(live_url, boss):
    with mcp_over_http(live_url, make_api("read").key) as mcp, pytest.raises(Refused) as caught:
        mcp.call("claim_next_task", session_id="s")
    assert caught.value.code == "forbidden"


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_a_malformed_message_is_no_server_error(live_url, alpha, version):
    surrogate = tool_call("create_issue", project="WEB", title="\ud800", **{"\ud800": 1})
    for message in (b"", b"{", b"\xff", b"[]", b"[" * 100_000, b'{"id": 1}', b" " * 4_200_000):
        assert (
            400
            <= answer(live_url, alpha.key, message, **{"MCP-Protocol-Version": version})[0]
            < 500
        )
    status, reply = answer(live_url, alpha.key, surrogate)
    assert status == 400 or reply["result"]["isError"]
    assert answer(live_url, alpha.key, b"", "GET")[0] == 405


def test_an_unknown_tool_and_an_operation_that_is_no_tool_are_protocol_errors(mcp):
    for name in ("nonsense", "delete_project"):
        with pytest.raises(MCPError, match="no such tool"):
            mcp.result(name, project="WEB")


def test_arguments_past_the_limit_are_a_tool_error(mcp):
    result = mcp.result("create_issue", project="WEB", title="x" * 1_100_000)
    assert result.is_error and result.structured_content["code"] == "too_large"


def test_a_caller_that_hangs_up_while_waiting_is_granted_nothing(live_url, boss, alpha):
    connection = send(
        live_url, alpha.key, tool_call("claim_next_task", session_id="s", wait_seconds=50)
    )
    eventually(lambda: watcher.waiters)
    connection.close()
    eventually(lambda: not watcher.waiters, 30)
    task_id = boss.pool_issue()
    assert boss.inbox() == [task_id]


def test_a_caller_that_cancels_and_stays_on_the_line_is_granted_nothing(live_url, alpha, beta):
    wait = tool_call("claim_next_task", session_id="s", wait_seconds=50)
    cancelled, other = send(live_url, alpha.key, wait), send(live_url, beta.key, wait)
    eventually(lambda: len(watcher.waiters) == 2)
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    assert send(live_url, alpha.key, cancel).getresponse().status == 202
    assert json.load(cancelled.getresponse())["result"]["isError"]
    alpha.pool_issue()
    assert json.load(other.getresponse())["result"]["structuredContent"]["lease"]["agent"] == "beta"


def test_a_long_task_is_shortened_and_can_be_read_in_full(mcp, boss, beta):
    description = "Start " + "é💥\n" * 50_000 + " end"
    task_id = boss.pool_issue(description=description, title="T" * 1000)
    for attempt in range(12):
        lease = beta.claim_task(task_id=task_id)["lease"]
        beta.update(lease, "release", note=f"Try {attempt}. " + "n" * 5000)

    for result in (
        mcp.result("claim_next_task", session_id="s"),
        mcp.result("get_task", task_id=task_id),
    ):
        task = result.structured_content["task"]
        assert size(result) < 8000 and "full=true" in result.structured_content["truncated"]
        assert task["description"].startswith("Start") and task["description"].endswith("end")
        assert task["attempts"][-1]["note"].startswith("Try 11.")
        assert sum(part["points"] for part in task["explain"]) == task["score"]
    assert mcp.call("get_task", task_id=task_id, full=True) == boss.get_task(task_id=task_id)


def test_short_pages_skip_nothing(mcp, boss):
    for number in range(25):
        boss.pool_issue(title=f"{number} " + "語" * 900)
    tasks, changes = boss.inbox(limit=100), [f"WEB-{number}" for number in range(1, 26)]

    def paged(operation, rows, field, **arguments):
        seen, more = [], True
        while more:
            result = mcp.result(operation, **arguments)
            assert size(result) < 8000
            page = result.structured_content
            seen += [row[field] for row in page[rows]]
            more, arguments["cursor"] = page["has_more"], page["next_cursor"]
        return seen

    assert paged("list_agent_inbox", "tasks", "task_id") == tasks
    assert paged("whats_changed_since", "changes", "ref", project="WEB") == changes
    assert len(mcp.call("list_agent_inbox", limit=25)["tasks"]) == 25


@pytest.mark.only_on("postgresql")
def test_calls_return_their_connections_to_the_pool(mcp):
    def in_use():
        stats = db.connection.pool.get_stats()
        return stats["pool_size"] - stats["pool_available"]

    before = in_use()
    for _ in range(10):
        mcp.call("list_agent_inbox")
    eventually(lambda: in_use() <= before, 10)
