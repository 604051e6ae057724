"""What a model is shown: the sets of tools, their size, and the chores that stdio leaves out."""

import json
import re

import pytest
from jsonschema import validate

from config.operations import OPERATIONS
from dibs import guidance, tool_sets
from dibs.plugin.upstream import without_chores
from operations.mcp.tools import as_tool
from tests.agent.raw_editor import RawEditor
from tests.agent.surfaces import mcp_over_http

pytestmark = pytest.mark.only_on("sqlite")

TOOLS = [
    as_tool(op).model_dump(by_alias=True, exclude_none=True)
    for op in OPERATIONS.values()
    if op.tool
]


def test_build_is_under_8_kb_and_does_a_builder_s_work(laptop, boss):
    boss.create_case(project="WEB", title="Pay", automation="automated", priority="critical")
    task_id = boss.pool_issue()
    editor = RawEditor(laptop, "--tools", "build")
    editor.send("tools/list", 1)
    reply = editor.reply()
    assert len(json.dumps(reply)) < 8000  # Even with the spaces that the wire leaves out.
    schemas = {tool["name"]: tool["inputSchema"] for tool in reply["result"]["tools"]}

    def call(name, **arguments):
        validate(arguments, schemas[name])
        return editor.call(name, **arguments)

    assert call("claim_next_task", ttl_seconds=60)["lease"]["task_id"] == task_id
    call("create_issue", project="WEB", title="Slow cart", repro_steps="Unlisted, but taken")
    assert "WEB-2" in json.dumps(call("search_issues", q="cart"))
    call("add_comment", target="WEB-1", text="Which cart?", question=True)
    call("split_issue", ref="WEB-2", children=[{"title": "Measure"}])
    editor.call("update_task_lease", task_id=task_id, action="heartbeat")
    call("update_task_lease", task_id=task_id, action="complete")
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"
    editor.send("tools/call", 2, name="attach_spec", arguments={})
    assert "no tool attach_spec" in editor.reply()["error"]["message"]


def test_stdio_asks_for_no_chore():
    shown = json.dumps([without_chores(tool) for tool in TOOLS if tool["name"] != "list_holds"])
    told = guidance.INSTRUCTIONS + guidance.FOR_ONE_TASK + guidance.OVER_STDIO
    assert not re.search("heartbeat|session_id|generation|request_id", shown, re.I)
    assert "heartbeat" not in told.lower() and "heartbeat" in json.dumps(TOOLS)


@pytest.mark.parametrize("name", tool_sets.SETS)
def test_a_set_lists_what_its_tools_require_and_names_no_other_tool(name):
    whole = {tool["name"]: tool["inputSchema"].get("required") for tool in TOOLS}
    tools = tool_sets.chosen(TOOLS, name)
    assert all(tool["inputSchema"].get("required") == whole[tool["name"]] for tool in tools)
    named = set(re.findall(r"\w+", json.dumps(tools) + guidance.instructions(name))) & set(whole)
    assert named == set(tool_sets.SETS[name])


def test_the_endpoint_serves_a_set(live_url, boss, alpha):
    boss.create_case(project="WEB", title="Pay", automation="automated")
    with mcp_over_http(live_url, alpha.key, query="?tools=build") as mcp:
        assert {tool.name for tool in mcp.tools()} == set(tool_sets.SETS["build"])
        assert "attach_spec" not in mcp.client.instructions
        assert mcp.call("claim_next_task", session_id="s")["lease"] is None
        assert mcp.call("claim_next_task", session_id="s", source="spec_gap")["lease"]


def test_review_finds_a_review_and_gives_its_verdict(laptop, boss, beta):
    boss.update_project(project="WEB", agent_review=True)
    beta.update(beta.claim_task(task_id=boss.pool_issue())["lease"], "complete", commit="a" * 40)
    boss.pool_issue()
    editor = RawEditor(laptop, "--tools", "review")
    assert editor.call("claim_next_task")["lease"]["task_id"] == "review:WEB-1"
    assert editor.call("review_issue", ref="WEB-1", verdict="approve")["approved"]
