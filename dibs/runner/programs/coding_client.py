"""What the coding clients that `--with` starts have in common."""

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from dibs import tool_sets
from dibs.client import DibsError
from dibs.connect.editors import EDITORS, FORWARDED, OWN_PROGRAM
from dibs.plugin import ONE_TASK
from dibs.runner.programs.base import Assignment, Launch
from dibs.runner.programs.events import EventTranscript
from dibs.runner.programs.permissions import allowed_commands, as_script
from dibs.runner.programs.prompt import prompt_for

# For when settings that cannot be overridden already have a server of that name.
SPARE_SERVER = "dibs-run"


class Start(NamedTuple):
    arguments: Sequence[str]
    transcript: EventTranscript
    variables: Mapping[str, str] = {}


@dataclass(frozen=True)
class CodingClient(ABC):
    name: ClassVar[str]
    package: ClassVar[str]
    """Its name in npm."""
    reports_cost: ClassVar[bool] = False

    arguments: Sequence[str] = ()
    """The user's own, which come last."""
    instructions: str = ""
    allow: Sequence[str] = ()
    """More shell commands that it may run."""

    @abstractmethod
    def prepare(self, assignment: Assignment, commands: Sequence[str], scratch: Path) -> Start:
        """How to start it so that it reads a prompt, has Dibs' tools, and prints events.

        It may run shell commands that begin with one of `commands`. `scratch` lasts for the run.
        """

    def require_installed(self) -> None:
        self._executable()

    @contextmanager
    def launch(self, assignment: Assignment) -> Iterator[Launch]:
        environment = {**assignment.environment, ONE_TASK: "1"}
        assignment = replace(assignment, environment=environment)
        with tempfile.TemporaryDirectory(prefix="dibs-run-", ignore_cleanup_errors=True) as scratch:
            script = as_script(assignment.verify, Path(scratch))
            commands = allowed_commands([assignment.verify, script, *self.allow])
            start = self.prepare(assignment, commands, Path(scratch))
            yield Launch(
                [self._executable(), *start.arguments, *self.arguments],
                prompt_for(assignment, self.instructions, script),
                {**environment, **start.variables},
                start.transcript,
            )

    def _executable(self) -> str:
        if found := shutil.which(self.name):
            return str(Path(found).absolute())
        raise DibsError(
            f"Cannot run {self.name}: there is no such program on the PATH. "
            f"Install it with `npm install -g {self.package}`, and log in."
        )


def hooks_for(name: str) -> dict[str, list[dict[str, Any]]]:
    """By event: the hook that follows each tool call, and puts messages before the model."""
    editor = EDITORS[name]
    return {
        event: [editor.hook_entry([*OWN_PROGRAM])] for event in editor.events if "Tool" in event
    }


def server_variables(environment: Mapping[str, str]) -> list[str]:
    """The names of those that `dibs mcp` needs. Values, such as the key, go in no file or flag."""
    return [name for name in environment if name in FORWARDED or name.startswith("DIBS_")]


def server_command(assignment: Assignment) -> list[str]:
    return [*OWN_PROGRAM, "mcp", "--tools", tool_sets.for_source(assignment.task["source"])]


def server_entry(assignment: Assignment) -> dict[str, object]:
    """In the form that Claude Code and Gemini CLI share."""
    command, *arguments = server_command(assignment)
    variables = {name: f"${{{name}}}" for name in server_variables(assignment.environment)}
    return {"command": command, "args": arguments, "env": variables}
