"""The transcript of a coding client, which prints one line of JSON for each thing that happens."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from textwrap import indent

from dibs.client.types import Usage
from dibs.runner.output import TERMINAL_CODES
from dibs.runner.programs import outages
from dibs.runner.programs.base import Transcript
from dibs.runner.programs.json_lines import Event, Lines, event_in
from dibs.runner.programs.tokens import Tokens, as_usage, total

# The argument that says what a tool call is about. The others may hold whole files.
SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "dir_path", "url")
SURROGATE = re.compile("[\ud800-\udfff]")


class EventTranscript(Transcript, ABC):
    """Nothing that is shown is shortened here: half a secret could not be found and removed."""

    is_verbatim = False
    title: str

    def __init__(self) -> None:
        super().__init__()
        self.model = ""
        self._by_message: dict[str, Tokens] = {}
        """Counted as the answers come, in case the client never prints its totals."""
        self._reported: Tokens | None = None
        self._cost_usd: float | None = None
        self._stdout, self._stderr = Lines(), Lines()
        self._has_started = False
        self._has_complained = False

    @abstractmethod
    def describe(self, event: Event) -> Iterable[str]:
        """Learn from an event, and give the lines to show. Its shape cannot be relied on."""

    def usage(self) -> Usage:
        so_far = total(counts) if (counts := [*self._by_message.values()]) else None
        return as_usage(so_far, self._reported, model=self.model, cost_usd=self._cost_usd)

    def read_stdout(self, chunk: bytes) -> bytes:
        shown: list[str] = []
        for line in self._stdout.ended_by(chunk):
            if (event := event_in(line)) is not None:
                self._has_started = True
                shown += self.describe(event)
            else:
                shown.append("[A broken line is left out.]" if line.startswith("{") else line)
        return as_output(shown)

    def read_stderr(self, chunk: bytes) -> bytes:
        self._has_complained |= bool(chunk)
        return as_output(self._stderr.ended_by(chunk))

    def read_exit(self, status: int) -> None:
        if status > 0 and self._has_complained and not self._has_started:
            # Its flags, settings or login are at fault: it has not begun on the task.
            self.outage = f"{self.title} could not start, and exited with {status}."
        elif status == 0 and not self.error:
            self.outage = ""

    def said(self, message: str) -> str:
        self.summary = readable(message).strip() or self.summary
        return message

    def made_progress(self) -> None:
        self.error = self.outage = ""

    def met_error(self, report: str, status: int | None = None) -> str:
        """The client may yet recover. If it is stopped first, this was why it got nowhere."""
        cause = outages.cause_of(report, status)
        self.outage = cause and f"{self.title} {cause}: {readable(report)}"
        return f"Error: {report}"

    def gave_up(self, report: str, status: int | None = None) -> str:
        self.error = f"{self.title} gave up: {readable(report)}"
        return self.met_error(report, status)


def tool_call(name: str, arguments: object) -> str:
    if isinstance(arguments, Mapping):
        subjects = (arguments[each] for each in SUBJECTS if each in arguments)
        arguments = next(subjects, arguments)
    subject = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return f"> {name}: {subject}"


def tool_output(text: object) -> str:
    return indent(text.rstrip(), "  ") if isinstance(text, str) else ""


def text_of(content: object) -> str:
    """Of a tool's result, which is text or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(text_of(block.get("text")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def readable(text: str) -> str:
    """JSON can carry what neither a terminal nor UTF-8 should get."""
    return SURROGATE.sub("\ufffd", TERMINAL_CODES.sub("", text))


def as_output(lines: Iterable[str]) -> bytes:
    return "".join(readable(line) + "\n" for line in lines if line).encode()
