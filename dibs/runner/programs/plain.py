"""`dibs run -- COMMAND`: the user's own command, with the task as JSON on its standard input."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dibs.client import DibsError
from dibs.runner.programs.base import Assignment, Launch, Transcript


@dataclass(frozen=True)
class PlainCommand:
    words: Sequence[str]

    @property
    def name(self) -> str:
        return Path(self.words[0]).name

    def require_installed(self) -> None:
        if not shutil.which(self.words[0]):
            raise DibsError(f"Cannot run {self.words[0]}: there is no such program.")

    @contextmanager
    def launch(self, assignment: Assignment) -> Iterator[Launch]:
        task = json.dumps(dict(assignment.task)) + "\n"
        yield Launch(self.words, task, assignment.environment, Transcript())
