"""Codex."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from dibs.client.types import Usage
from dibs.connect.codex_trust import hash_of, label_of
from dibs.connect.editors import SERVER
from dibs.runner.programs.base import Assignment
from dibs.runner.programs.coding_client import (
    SPARE_SERVER,
    CodingClient,
    Start,
    hooks_for,
    server_command,
    server_variables,
)
from dibs.runner.programs.events import EventTranscript, text_of, tool_call, tool_output
from dibs.runner.programs.json_lines import Event, GrowingFile
from dibs.runner.programs.tokens import Tokens, as_usage, count

# It refuses a second choice of sandbox, so the user's own must stand alone.
SANDBOX_FLAGS = ("--sandbox", "-s", "--approve-for-me", "--dangerously-bypass-approvals", "--yolo")
STARTUP_SECONDS = 60
# It becomes part of a pattern of file names.
THREAD_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
# Where it takes settings that were given as flags to come from.
FLAGS_FILE = "/<session-flags>/config.toml"


class Codex(CodingClient):
    name = "codex"
    package = "@openai/codex"

    def prepare(self, assignment: Assignment, commands: Sequence[str], scratch: Path) -> Start:
        home = Path(assignment.environment.get("CODEX_HOME") or Path.home() / ".codex")
        arguments = ["exec", "--json", "--skip-git-repo-check"]
        if not any(word.startswith(SANDBOX_FLAGS) for word in self.arguments):
            # With nobody to ask, what the sandbox forbids is refused.
            arguments += ["--sandbox", "workspace-write", "-c", 'approval_policy="never"']
        for server, entry in _servers(assignment, home).items():
            for name, value in entry.items():
                setting = f"mcp_servers.{server}.{name}={json.dumps(value, ensure_ascii=False)}"
                arguments += ["-c", setting]
        return Start([*arguments, *_hook_flags()], CodexTranscript(home))


def _hook_flags() -> Iterator[str]:
    """It skips a hook that is not trusted. Only this one is, and none that the repository has."""
    trusted = {}
    for event, (group,) in hooks_for("codex").items():
        yield from ("-c", f"hooks.{event}=[{_inline(group)}]")
        digest = hash_of(event, group, group["hooks"][0])
        trusted[f"{FLAGS_FILE}:{label_of(event)}:0:0"] = {"trusted_hash": digest}
    yield from ("-c", f"hooks.state={_inline(trusted)}")


def _inline(table: dict[str, Any]) -> str:
    inline = tomlkit.inline_table()
    inline.update(table)
    return inline.as_string()


def _servers(assignment: Assignment, home: Path) -> dict[str, dict[str, object]]:
    """Flags are merged into the settings, where an entry with a URL can take no command."""
    command, *arguments = server_command(assignment)
    entry: dict[str, object] = {
        "command": command,
        "args": arguments,
        "env_vars": server_variables(assignment.environment),
        "enabled": True,
        "required": True,  # Or it gives the server a second, and goes on without the tools.
        "startup_timeout_sec": STARTUP_SECONDS,
        "default_tools_approval_mode": "approve",
    }
    folders = [assignment.folder, *assignment.folder.parents]
    for settings in [home, *(folder / ".codex" for folder in folders)]:
        with suppress(OSError, ValueError):
            match tomllib.loads((settings / "config.toml").read_text("utf-8")):
                case {"mcp_servers": {"dibs": {"url": _}}}:
                    unused = {"url": "http://unused.invalid", "enabled": False}
                    return {SERVER: unused, SPARE_SERVER: entry}
    return {SERVER: entry}


class CodexTranscript(EventTranscript):
    title = "Codex"

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._home = home
        self._thread = ""
        self._session_file: GrowingFile | None = None
        self._recorded: Tokens | None = None
        self._announced: set[str] = set()

    def usage(self) -> Usage:
        """It prints totals only if it finishes, and never the model. Its session file has both."""
        if self._thread and not self._session_file:
            paths = self._home.glob(f"sessions/*/*/*/rollout-*-{self._thread}.jsonl")
            self._session_file = next(map(GrowingFile, paths), None)
        for record in self._session_file.new_events() if self._session_file else ():
            match record:
                case {"type": "turn_context", "payload": {"model": str(model)}}:
                    self.model = model
                case {"type": "event_msg", "payload": {"info": {"total_token_usage": dict(usage)}}}:
                    self._recorded = _tokens(usage)
        return as_usage(self._recorded, self._reported, model=self.model)

    def describe(self, event: Event) -> Iterator[str]:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self._thread = thread if THREAD_ID.fullmatch(thread) else ""
                yield f"{self.title} started."
            case {"type": "item.completed", "item": {"type": "error", "message": str(warning)}}:
                yield f"Warning: {warning}"
            case {"type": "item.started" | "item.completed" as stage, "item": dict(item)}:
                self.made_progress()
                if (name := str(item.get("id"))) not in self._announced:
                    self._announced.add(name)
                    yield _call_in(item)
                if stage == "item.completed":
                    yield self._result_in(item)
            case {"type": "error", "message": str(report)}:
                yield self.met_error(report)
            case {"type": "turn.failed", "error": {"message": str(report)}}:
                self.gave_up(report)
                yield self.error
            case {"type": "turn.completed", "usage": dict(usage)}:
                self.made_progress()
                self._reported = _tokens(usage)

    def _result_in(self, item: Event) -> str:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                return self.said(text)
            case {"type": "command_execution", "aggregated_output": str(output)}:
                status = item.get("exit_code")
                return tool_output(f"Exit code {status}\n{output}" if status else output)
            case {"type": "mcp_tool_call", "error": {"message": refusal}}:
                return tool_output(refusal)
            case {"type": "mcp_tool_call", "status": "failed", "result": {"content": content}}:
                return tool_output(text_of(content))
        return ""


def _call_in(item: Event) -> str:
    match item:
        case {"type": "command_execution", "command": command}:
            return tool_call("shell", command)
        case {"type": "file_change", "changes": list(changes)}:
            known = (each for each in changes if isinstance(each, dict))
            return "\n".join(tool_call(str(each.get("kind")), each.get("path")) for each in known)
        case {"type": "mcp_tool_call", "server": server, "tool": tool}:
            return tool_call(f"{server}.{tool}", item.get("arguments"))
        case {"type": "web_search", "query": query}:
            return tool_call("search", query)
    return ""


def _tokens(usage: Event) -> Tokens:
    cached = count(usage, "cached_input_tokens")
    fresh = max(count(usage, "input_tokens") - cached, 0)
    return Tokens(fresh, cached, count(usage, "output_tokens"))
