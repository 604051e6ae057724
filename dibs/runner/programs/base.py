"""What every program is given, and what it answers with."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from dibs.runner.programs.transcript import Transcript


@dataclass(frozen=True)
class Assignment:
    task: Mapping[str, Any]
    """As `get_task` gives it, with its `lease`."""
    folder: Path
    environment: Mapping[str, str]
    verify: str | None = None
    """The command that will judge the work."""
    in_worktree: bool = False
    """Whether the folder is the attempt's own, so that the runner commits what is left there."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    stdin: str
    environment: Mapping[str, str]
    transcript: Transcript


class Program(Protocol):
    """It keeps nothing of an attempt, so one serves all of a runner's attempts at once."""

    @property
    def name(self) -> str:
        """What people know it by, such as `claude`."""

    def require_installed(self) -> None:
        """Raise DibsError if it could not be started, so that no task is leased in vain."""

    def launch(self, assignment: Assignment) -> AbstractContextManager[Launch]:
        """What to start. Any files that it needs last until the block ends."""
