"""What a runner prints: its own lines, and its commands' output."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from dibs.commands.output import say
from dibs.runner.job import Job
from dibs.runner.output import TERMINAL_CODES
from dibs.runner.settling import Outcome
from dibs.runner.status import Status

LONGEST_LINE = 64 * 1024


class Screen:
    """For one agent, whose output goes straight through."""

    def __init__(self, *, as_json: bool) -> None:
        self.is_closed = False
        """Whether its reader has gone. That ends the run, but fails no work."""
        self._as_json = as_json
        self._writing = threading.Lock()

    def note(self, text: str) -> None:
        self._print(f"dibs: {text}".rstrip(), err=True)

    def started(self, task_id: str, title: str) -> None:
        self.note(f"working on {task_id}: {title}")

    def ended(self, task_id: str, outcome: Outcome) -> None:
        self.note(f"{task_id} {outcome.result}. {' '.join(outcome.reason.split())}")
        if self._as_json:
            self._print(json.dumps({"task_id": task_id, **outcome._asdict()}), err=False)

    def show(self, status: Status) -> None:
        """Lines have told of it already."""

    def close(self) -> None:
        """Lines leave nothing to put back."""

    @contextmanager
    def showing(self, job: Job, task_id: str) -> Iterator[Job]:
        """The job, with this task's output sent where it is shown."""
        yield job

    def _print(self, line: str, *, err: bool) -> None:
        with self._writing:
            try:
                say(line, err=err)
            except OSError:
                self.is_closed = True


class SharedScreen(Screen):
    """For several agents: whole lines of plain text, each under its task's id."""

    @contextmanager
    def showing(self, job: Job, task_id: str) -> Iterator[Job]:
        lines = Lines(partial(self._output, task_id))
        try:
            yield replace(job, stdout=None, stderr=None, listeners=(lines.write,))
        finally:
            lines.flush()

    def _output(self, task_id: str, line: str) -> None:
        self._print(f"[{task_id}] {line}", err=self._as_json)


class Lines:
    """Makes whole lines, without terminal codes, of text that comes in pieces."""

    def __init__(self, take: Callable[[str], None]) -> None:
        self._take = take
        self._unfinished: dict[int, str] = {}
        """By thread: each stream has its own."""

    def write(self, text: str) -> None:
        stream = threading.get_ident()
        *lines, rest = re.split("[\r\n]", self._unfinished.pop(stream, "") + text)
        if len(rest) > LONGEST_LINE:
            lines.append(rest)
        else:
            self._unfinished[stream] = rest
        for line in lines:
            self._pass_on(line)

    def flush(self) -> None:
        while self._unfinished:
            self._pass_on(self._unfinished.popitem()[1])

    def _pass_on(self, line: str) -> None:
        if plain := TERMINAL_CODES.sub("", line).rstrip():
            self._take(plain)
