"""Claude Code."""

import json
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from pathlib import Path

from dibs.connect.editors import SERVER
from dibs.runner.programs.base import Assignment
from dibs.runner.programs.coding_client import CodingClient, Start, hooks_for, server_entry
from dibs.runner.programs.events import EventTranscript, text_of, tool_call, tool_output
from dibs.runner.programs.json_lines import Event
from dibs.runner.programs.tokens import Tokens, cost, count, total

MESSAGE_COUNTS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
MODEL_COUNTS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
NO_ANSWER = HTTPStatus.SERVICE_UNAVAILABLE


class ClaudeCode(CodingClient):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    reports_cost = True

    def prepare(self, assignment: Assignment, commands: Sequence[str], scratch: Path) -> Start:
        servers = {"mcpServers": {SERVER: server_entry(assignment)}}
        arguments = [
            *("--mcp-config", json.dumps(servers)),
            *("--settings", json.dumps({"hooks": hooks_for(self.name)})),
            *("--allowedTools", f"mcp__{SERVER}", *(f"Bash({each}:*)" for each in commands)),
            # Work in a worktree of its own would be neither checked nor saved.
            *("--disallowedTools", "EnterWorktree"),
            *("--permission-mode", "acceptEdits"),
            *("-p", "--output-format", "stream-json", "--verbose"),
        ]
        return Start(arguments, ClaudeTranscript())


class ClaudeTranscript(EventTranscript):
    title = "Claude Code"

    def __init__(self) -> None:
        super().__init__()
        self._shell_calls: set[str] = set()

    def describe(self, event: Event) -> Iterator[str]:
        is_subagent = bool(event.get("parent_tool_use_id"))
        match event:
            case {"type": "system", "subtype": "init", "model": str(model)}:
                self.model = model
                yield f"{self.title} started, with {self.model}."
            case {"type": "system", "subtype": "api_retry"}:
                report = f"{event.get('error')}; trying again."
                yield self.met_error(report, count(event, "error_status") or NO_ANSWER)
            case {"type": "assistant", "error": str(kind), "message": {"content": content}}:
                # The client wrote this message itself, and will repeat it as its result.
                if not is_subagent:
                    self.gave_up(f"{text_of(content)} ({kind})", _status(event))
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                self.made_progress()
                self._count(message)
                yield from (self._describe_block(block, is_subagent) for block in blocks)
            case {"type": "user", "message": {"content": list(blocks)}}:
                yield from (self._describe_block(block, is_subagent=True) for block in blocks)
            case {"type": "result"}:
                self._take_totals(event)
                yield self._describe_result(event)

    def _describe_block(self, block: object, is_subagent: bool) -> str:
        match block:
            case {"type": "text", "text": str(text)}:
                return tool_output(text) if is_subagent else self.said(text)
            case {"type": "tool_use", "name": str(name), "input": arguments, "id": str(call)}:
                if name == "Bash":
                    self._shell_calls.add(call)
                return tool_call(name, arguments)
            case {"type": "tool_result", "tool_use_id": str(call), "content": content, **rest}:
                if call in self._shell_calls or rest.get("is_error"):
                    return tool_output(text_of(content))
        return ""

    def _describe_result(self, event: Event) -> str:
        text = text_of(event.get("result")).strip()
        is_repeat = text == self.summary
        if not event.get("is_error"):
            self.made_progress()
            return "" if is_repeat else self.said(text)
        if self.error:
            return self.error
        errors = event.get("errors")
        causes = errors if isinstance(errors, list) else []
        report = " ".join(map(str, causes)) or ("" if is_repeat else text)
        return self.gave_up(report or str(event.get("subtype")), _status(event))

    def _count(self, message: Event) -> None:
        """Each block of a message comes as an event, with the whole message's usage."""
        match message:
            case {"id": str(name), "usage": dict(usage)} if usage:
                self._by_message[name] = _tokens(usage, MESSAGE_COUNTS)

    def _take_totals(self, event: Event) -> None:
        models = event.get("modelUsage")
        models = models if isinstance(models, dict) else {}
        used = {name: each for name, each in models.items() if isinstance(each, dict)}
        if used:
            self._reported = total(_tokens(each, MODEL_COUNTS) for each in used.values())
            self.model = self.model or next(iter(used))
        elif isinstance(usage := event.get("usage"), dict):  # This one leaves subagents out.
            self._reported = _tokens(usage, MESSAGE_COUNTS)
        dollars = cost(event, "total_cost_usd")
        is_guess = any(each.get("costBasis") == "unknown" for each in used.values())
        if dollars is not None and not is_guess:
            # After a crash it says 0, whatever it has used.
            is_free = not (self._by_message or any(self._reported or ()))
            self._cost_usd = dollars if dollars or is_free else self._cost_usd


def _status(event: Event) -> int | None:
    return count(event, "api_error_status") or None


def _tokens(usage: Event, names: tuple[str, ...]) -> Tokens:
    fresh, written_to_cache, cached, output = (count(usage, name) for name in names)
    return Tokens(fresh + written_to_cache, cached, output)
