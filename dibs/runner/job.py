"""What is the same for each of a runner's attempts."""

from dataclasses import dataclass

from dibs.runner.output import Listener
from dibs.runner.programs import Program

STDERR = 2


@dataclass(frozen=True)
class Job:
    program: Program | None
    """A lander has none."""
    timeout: float
    """For the agent, and as long again for each set-up and check."""
    stdout: int | None
    in_loop: bool
    worktree: bool = False
    setup: str | None = None
    """A shell command that prepares the folder for the agent."""
    verify: str | None = None
    """A shell command that must pass before the task is completed."""
    stderr: int | None = STDERR
    listeners: tuple[Listener, ...] = ()
    """They are given all that the attempt prints, for a runner that shows several at once."""
