"""What each editor documents that it sends to a hook, for a checkout at `root`."""

SOURCE = "SECRET_SOURCE_CODE"


def _claude(root, event, **fields):
    common = {"session_id": "c1", "transcript_path": "/t.jsonl", "cwd": str(root)}
    return common | {"hook_event_name": event, **fields}


def _codex(root, event, **fields):
    return _claude(root, event, **fields) | {"transcript_path": None, "model": "m", "turn_id": "1"}


def _gemini(root, event, **fields):
    return _claude(root, event, timestamp="2026-01-01T00:00:00Z", **fields)


def _cursor(root, event, **fields):
    common = {"conversation_id": "c1", "generation_id": "g1", "cursor_version": "2.4.0"}
    return common | {"hook_event_name": event, "workspace_roots": [str(root)], **fields}


def _vscode_as_documented(root, event, **fields):
    common = {"timestamp": "2026-01-01T00:00:00Z", "cwd": str(root), "sessionId": "c1"}
    return common | {"hookEventName": event, **fields}


def _tool(name, **tool_input):
    return {"tool_name": name, "tool_input": tool_input, "tool_response": {}, "tool_use_id": "t1"}


def edits(root):
    file = f"{root}/src/app.py"
    patch = f"*** Begin Patch\n*** Update File: src/app.py\n@@\n+{SOURCE}\n*** End Patch"
    post = "PostToolUse"
    return [
        ("claude", _claude(root, post, **_tool("Edit", file_path=file, new_string=SOURCE))),
        ("claude", _claude(root, post, **_tool("Write", file_path=file, content=SOURCE))),
        ("claude", _claude(root, post, **_tool("NotebookEdit", notebook_path=file))),
        ("codex", _codex(root, post, **_tool("apply_patch", command=patch))),
        ("cursor", _cursor(root, "afterFileEdit", file_path=file, edits=[{"new_string": SOURCE}])),
        ("cursor", _cursor(root, "postToolUse", **_tool("Write", file_path=file))),
        ("claude", _cursor(root, "postToolUse", **_tool("Delete", file_path=file))),
        ("gemini", _gemini(root, "AfterTool", **_tool("replace", file_path="src/app.py"))),
        ("gemini", _gemini(root, "AfterTool", **_tool("write_file", file_path=file))),
        ("vscode", _gemini(root, post, **_tool("create_file", filePath=file, content=SOURCE))),
        ("vscode", _gemini(root, post, **_tool("apply_patch", input=patch))),
        ("vscode", _vscode_as_documented(root, post, **_tool("editFiles", files=["src/app.py"]))),
        ("claude", _gemini(root, post, **_tool("replace_string_in_file", filePath=file))),
    ]


def reads(root):
    return {
        "claude": _claude(root, "PostToolUse", **_tool("Read", file_path=f"{root}/a")),
        "codex": _codex(root, "PostToolUse", **_tool("mcp__docs__search")),
        "cursor": _cursor(root, "postToolUse", **_tool("Read")),
        "gemini": _gemini(root, "AfterTool", **_tool("read_file")),
        "vscode": _vscode_as_documented(root, "PostToolUse", **_tool("read_file")),
    }


def starts(root):
    return {
        "claude": _claude(root, "SessionStart", source="compact"),
        "codex": _codex(root, "SessionStart", source="resume"),
        "cursor": _cursor(root, "sessionStart", session_id="c1"),
        "gemini": _gemini(root, "SessionStart", source="startup"),
        "vscode": _vscode_as_documented(root, "SessionStart", source="new"),
    }


def endings(root):
    return [
        ("claude", _claude(root, "SessionEnd", reason="clear")),
        ("codex", _codex(root, "Stop")),
        ("cursor", _cursor(root, "sessionEnd", reason="window_close")),
        ("gemini", _gemini(root, "SessionEnd", reason="exit")),
    ]


def edit(root):
    return edits(root)[0][1]


def shell(root):
    return _claude(root, "PostToolUse", **_tool("Bash", command="make"))


def context(output):
    """The text that a hook's output gives to the model."""
    return output.get("additional_context") or output["hookSpecificOutput"]["additionalContext"]
