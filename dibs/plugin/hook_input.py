"""Reads what five editors send to a hook into one shape. Every field may be missing or odd."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CLIENT_NAMES = {
    "claude": "claude-code",
    "codex": "codex",
    "cursor": "cursor",
    "gemini": "gemini-cli",
    "vscode": "vscode",
}
TOOL_EVENTS = {"posttooluse", "posttoolusefailure", "aftertool", "afterfileedit"}
EDIT_TOOLS = {
    *("Edit", "MultiEdit", "NotebookEdit", "Write", "Delete"),  # Claude Code and Cursor
    "apply_patch",  # Codex and VS Code
    *("replace", "write_file"),  # Gemini CLI
    *("create_file", "editFiles", "edit_notebook_file", "insert_edit_into_file"),  # VS Code
    *("multi_replace_string_in_file", "replace_string_in_file"),
}
SHELL_TOOLS = {"Bash", "PowerShell", "Shell", "run_in_terminal", "run_shell_command", "shell"}
LONGEST_PATH = 4_096
PATCH_HEADINGS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class HookInput:
    def __init__(self, raw: bytes, editor: str) -> None:
        # Cursor on Windows has been seen to send two byte-order marks.
        payload = json.loads(raw.decode("utf-8", "replace").lstrip("\ufeff"))
        self.event = _text(payload, "hook_event_name", "hookEventName")
        self.conversation = _text(payload, "conversation_id", "session_id", "sessionId")[:100]
        self.is_subagent = bool(_text(payload, "agent_id"))
        self.editor = _sender(payload, editor)
        self.is_start = self.event.lower() == "sessionstart"
        self.is_tool = self.event.lower() in TOOL_EVENTS

        tool = _text(payload, "tool_name", "toolName")
        failed = self.event.endswith("Failure") or _field(_field(payload, "tool_response"), "error")
        self.is_edit = (tool in EDIT_TOOLS or self.event == "afterFileEdit") and not failed
        self.is_shell = tool in SHELL_TOOLS

        roots = _field(payload, "workspace_roots")
        folders = [_text(payload, "cwd"), *(roots if isinstance(roots, list) else [])]
        self.folders = [each for each in folders if _is_path(each)] or ["."]
        # An agent may edit in another worktree than the one in which its editor started.
        if self.is_edit and (path := _edited_path(payload)):
            self.folders.insert(0, os.path.dirname(os.path.join(self.folders[0], path)))
        self.editor_pid = str(os.getppid())
        if self.editor == "claude":
            # When its agent moves, as into a worktree, the MCP server and its session stay here.
            self.folders += filter(None, [os.environ.get("CLAUDE_PROJECT_DIR")])
            self.editor_pid = os.environ.get("CLAUDE_PID", self.editor_pid)

    @property
    def takes_context(self) -> bool:
        return self.event != "afterFileEdit"

    def context(self, text: str) -> str:
        """The output that puts `text` in front of this editor's model."""
        if self.editor == "cursor":
            return json.dumps({"additional_context": text})
        output = {"hookEventName": self.event, "additionalContext": text}
        return json.dumps({"hookSpecificOutput": output})


def _sender(payload: Any, editor: str) -> str:
    """Cursor and VS Code also run the hooks in Claude Code's settings."""
    if _field(payload, "cursor_version"):
        return "cursor"
    if editor == "claude" and (_field(payload, "timestamp") or _field(payload, "hookEventName")):
        return "vscode"
    return editor


def _edited_path(payload: Any) -> str:
    tool_input = _field(payload, "tool_input")
    path = _text(payload, "file_path") or _text(
        tool_input, "file_path", "filePath", "notebook_path"
    )
    patch = _text(tool_input, "command", "input")[:10_000]
    headings = (line for line in patch.splitlines() if line.startswith(PATCH_HEADINGS))
    path = path or next(headings, "").partition(": ")[2]
    return path if _is_path(path) else ""


def _is_path(value: Any) -> bool:
    """One that the system could have. Looking for a checkout above any other fails, or crawls."""
    if not isinstance(value, str) or not 0 < len(value) <= LONGEST_PATH:
        return False
    try:
        return b"\0" not in os.fsencode(value)
    except UnicodeError:
        return False


def _field(payload: Any, name: str) -> Any:
    return payload.get(name) if isinstance(payload, dict) else None


def _text(payload: Any, *names: str) -> str:
    values = (_field(payload, name) for name in names)
    return next((value for value in values if value and isinstance(value, str)), "")
