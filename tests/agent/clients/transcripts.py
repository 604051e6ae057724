"""Small transcripts, in the shapes that the real clients print."""

import json


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def claude_says(*blocks, name="m1", **usage):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    return {"type": "assistant", "message": {"id": name, "content": blocks, "usage": usage}}


def claude_runs(command, output):
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": output}
    return [claude_says(call), {"type": "user", "message": {"content": [result]}}]


def claude_fails(report, kind="unknown", status=None):
    error = {"api_error_status": status}
    result = {"type": "result", "subtype": "success", "is_error": True, "result": report}
    return [claude_says(report) | {"error": kind} | error, result | error]


def codex_item(kind, stage="completed", name="i1", **fields):
    return {"type": f"item.{stage}", "item": {"id": name, "type": kind, **fields}}


def codex_runs(command, output):
    started = codex_item("command_execution", "started", command=command)
    return [started, codex_item("command_execution", command=command, aggregated_output=output)]


def codex_fails(report):
    return [{"type": "turn.failed", "error": {"message": report}}]


def gemini_says(*pieces):
    return [{"type": "message", "role": "assistant", "content": each} for each in pieces]


def gemini_runs(command, output):
    call = {"tool_name": "run_shell_command", "parameters": {"command": command}}
    return [
        {"type": "tool_use", "tool_id": "t1", **call},
        {"type": "tool_result", "tool_id": "t1", "output": output},
    ]


def gemini_fails(report):
    return [{"type": "result", "status": "error", "error": {"message": report}}]


def work(client, command, output, last_words):
    """A first remark, one command, and a last message."""
    return {
        "claude": [
            claude_says("Let me look."),
            *claude_runs(command, output),
            claude_says(last_words),
        ],
        "codex": [
            codex_item("agent_message", name="i0", text="Let me look."),
            *codex_runs(command, output),
            codex_item("agent_message", name="i2", text=last_words),
        ],
        "gemini": [
            {"type": "message", "role": "user", "content": "The whole prompt."},
            *gemini_says("Let me ", "look."),
            *gemini_runs(command, output),
            *gemini_says(last_words[:3], last_words[3:]),
        ],
    }[client]
