"""Gemini CLI."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dibs.client.types import Usage
from dibs.runner.programs import gemini_home, outages
from dibs.runner.programs.base import Assignment
from dibs.runner.programs.coding_client import CodingClient, Start
from dibs.runner.programs.events import EventTranscript, as_output, tool_call, tool_output
from dibs.runner.programs.json_lines import Event, GrowingFile
from dibs.runner.programs.tokens import Tokens, count

# It refuses a second choice of mode, so the user's own must stand alone.
MODE_FLAGS = ("--approval-mode", "--yolo", "-y")
# It exits with the provider's HTTP status, of which the system keeps one byte.
HTTP_STATUSES = {status % 256: status for status in outages.BY_STATUS} | {41: 401}


class GeminiCli(CodingClient):
    name = "gemini"
    package = "@google/gemini-cli"

    def prepare(self, assignment: Assignment, commands: Sequence[str], scratch: Path) -> Start:
        arguments = ["--output-format", "stream-json"]
        if not any(word.startswith(MODE_FLAGS) for word in self.arguments):
            arguments += ["--approval-mode", "auto_edit"]
        gemini_home.furnish(scratch, assignment, commands)
        # Each worktree is a folder that it has never seen, and it stops in one that is not trusted.
        variables = {"GEMINI_CLI_HOME": str(scratch), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return Start(arguments, GeminiTranscript(scratch), variables)


class GeminiTranscript(EventTranscript):
    title = "Gemini CLI"

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._home = home
        self._session_files: dict[Path, GrowingFile] = {}
        self._pieces: list[str] = []
        self._shell_calls: set[str] = set()
        self._report = ""

    def usage(self) -> Usage:
        """It prints totals only at its end. Its session files count each answer as it comes."""
        for path in self._home.glob(".gemini/tmp/*/chats/**/*.jsonl"):
            for record in self._session_files.setdefault(path, GrowingFile(path)).new_events():
                match record:
                    case {"id": str(name), "tokens": dict(tokens), "model": str(model)}:
                        self._by_message[name] = _tokens(tokens, "input", "output", "total")
                        self.model = model if self.model.startswith("auto") else self.model
        return super().usage()

    def read_stdout(self, chunk: bytes) -> bytes:
        return super().read_stdout(chunk) + (b"" if chunk else as_output([self._end_message()]))

    def read_exit(self, status: int) -> None:
        super().read_exit(status)
        if self._report and status in HTTP_STATUSES:
            self.gave_up(self._report, HTTP_STATUSES[status])

    def describe(self, event: Event) -> Iterator[str]:
        match event:
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                self._pieces.append(piece)
                return
        yield self._end_message()
        match event:
            case {"type": "init", "model": str(model)}:
                self.model = model
                yield f"{self.title} started, with {model}."
            case {"type": "tool_use", "tool_name": str(name)}:
                if name == "run_shell_command":
                    self._shell_calls.add(str(event.get("tool_id")))
                yield tool_call(name, event.get("parameters"))
            case {"type": "tool_result", "error": {"message": refusal}}:
                yield tool_output(refusal)
            case {"type": "tool_result", "tool_id": str(call)} if call in self._shell_calls:
                yield tool_output(event.get("output"))
            case {"type": "error", "message": str(warning)}:
                yield f"Warning: {warning}"
            case {"type": "result"}:
                yield self._describe_result(event)

    def _end_message(self) -> str:
        message, self._pieces = "".join(self._pieces), []
        return self.said(message)

    def _describe_result(self, event: Event) -> str:
        if isinstance(stats := event.get("stats"), dict):
            self._reported = _tokens(stats, "input_tokens", "output_tokens", "total_tokens")
        match event:
            case {"status": "error", "error": {"message": str(report)}}:
                self._report = report
            case {"status": "error"}:
                self._report = "It names no cause."
        return self._report and self.gave_up(self._report)


def _tokens(counts: Event, *names: str) -> Tokens:
    """Its input includes the cached tokens, and its thinking is only in the total."""
    given, answered, in_all = (count(counts, name) for name in names)
    cached = count(counts, "cached")
    return Tokens(max(given - cached, 0), cached, max(answered, in_all - given))
