"""Which tools a model is shown. Every byte of the list is sent to it again at each turn."""

from collections.abc import Collection, Iterable
from typing import Any

Tool = dict[str, Any]

ALL = "all"
FINDING = ("list_agent_inbox", "claim_next_task")
FOR_ANY_TASK = (*FINDING, "claim_task", "get_task", "update_task_lease", "add_comment")
FOR_ISSUES = ("search_issues", "get_issue", "create_issue")
SETS = {
    "build": (
        *FOR_ANY_TASK,
        *FOR_ISSUES,
        *("start_work", "update_work", "update_issue", "split_issue"),
        *("reserve_paths", "list_overlaps"),
    ),
    "test": (
        *FOR_ANY_TASK,
        *FOR_ISSUES,
        *("record_test_result", "attach_spec", "triage_failure"),
        *("whats_changed_since", "what_should_i_test_next"),
        *("create_case", "get_case", "update_case", "assign_case", "list_comments"),
    ),
    "review": (*FOR_ANY_TASK, *FOR_ISSUES, "review_issue", "list_comments"),
}
NAMES = (ALL, *SETS)
BY_SOURCE = {"bug": "build", "merge": ALL, "review": "review"}
# Unless a call says otherwise, it finds only tasks that the set's tools can finish.
USUAL_SOURCE = {"build": "bug", "review": "review"}

# A set does not list these arguments, though its tools still take them.
SELDOM_NEEDED = ("request_id", "client", "resume_token", "label", "assigned", "include_held")
ISSUE_DETAILS = ("due_at", "feature", "repro_steps", "repro_links", "discovered_from")
SELDOM_NEEDED_OF = {
    "add_comment": ("answers",),
    "claim_task": ("full",),
    "list_agent_inbox": ("full", "limit"),
    "list_overlaps": ("limit",),
    "reserve_paths": ("held",),
    "search_issues": ("full", "limit", "cursor"),
    "update_work": ("phase", "keep_open"),
    "create_issue": (*ISSUE_DETAILS, "status", "on_hold", "duplicate_of"),
    "update_issue": (
        *ISSUE_DETAILS,
        *("title", "kind", "priority", "assignee", "labels", "repro_command", "parent", "full"),
    ),
}
# Nor does it describe these.
PLAIN_ENOUGH = (
    *("task_id", "ref", "session_id", "note", "links", "phases", "full", "wait_seconds"),
    *("parent", "blocked_by", "repro_command", "q", "close"),
)
# What MCP assumes of a tool that does not say.
DEFAULT_HINTS = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False}


def for_source(source: str) -> str:
    """The set with which a task of this source is done."""
    return BY_SOURCE.get(source, "test")


def includes(tool_set: str, name: str) -> bool:
    return tool_set == ALL or name in SETS[tool_set]


def chosen(tools: Iterable[Tool], tool_set: str) -> list[Tool]:
    if tool_set == ALL:
        return list(tools)
    return [_brief(tool, tool_set) for tool in tools if includes(tool_set, tool["name"])]


def with_defaults(tool_set: str, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if name in FINDING and tool_set in USUAL_SOURCE and arguments.get("source") is None:
        return arguments | {"source": USUAL_SOURCE[tool_set]}
    return arguments


def without(tool: Tool, arguments: Collection[str]) -> Tool:
    """The tool with these arguments unlisted. A client that checks a call lets them through."""
    schema = dict(tool["inputSchema"])
    if properties := schema.get("properties"):
        schema["properties"] = {
            name: each for name, each in properties.items() if name not in arguments
        }
        schema.pop("additionalProperties", None)
    if required := [name for name in schema.pop("required", ()) if name not in arguments]:
        schema["required"] = required
    return tool | {"inputSchema": schema}


def _brief(tool: Tool, tool_set: str) -> Tool:
    hints = tool.get("annotations", {})
    if hints.get("readOnlyHint"):  # The other two mean something only for a write.
        hints = hints | DEFAULT_HINTS | {"readOnlyHint": True}
    telling = {name: hint for name, hint in hints.items() if DEFAULT_HINTS.get(name) != hint}
    unlisted = [*SELDOM_NEEDED, *SELDOM_NEEDED_OF.get(tool["name"], ())]
    tool = without(tool, unlisted + list(with_defaults(tool_set, tool["name"], {})))
    listed = tool["inputSchema"].get("properties", {})
    for name in listed.keys() & set(PLAIN_ENOUGH):
        listed[name] = {key: each for key, each in listed[name].items() if key != "description"}
    return tool | {"annotations": telling}
