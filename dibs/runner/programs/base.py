"""What every program is given, and what it answers with."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from dibs.client.types import Usage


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


class Transcript:
    """A plain command's output is for people already, and tells the runner nothing.

    Each stream is given in chunks as they come, and then an empty one for its end. The texts that
    are kept here still have any secrets in them.
    """

    is_verbatim = True
    """Whether people see the very bytes that the program wrote."""

    def __init__(self) -> None:
        self.summary = ""
        """The model's last message."""
        self.error = ""
        """The client's own report of why it gave up."""
        self.outage = ""
        """Why the program cannot work, if that is not the task's fault."""

    def read_stdout(self, chunk: bytes) -> bytes:
        """What to show for it."""
        return chunk

    def read_stderr(self, chunk: bytes) -> bytes:
        return chunk

    def read_exit(self, status: int) -> None:
        """Called after the last output, if the program ended by itself."""

    def usage(self) -> Usage:
        """The totals so far, less what is not known. One thread may ask while others read."""
        return {}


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
