"""What `dibs run` starts on a task: the user's own command, or a coding client."""

from dibs.runner.programs.base import Assignment, Launch, Program, Transcript
from dibs.runner.programs.plain import PlainCommand

__all__ = ["Assignment", "Launch", "PlainCommand", "Program", "Transcript"]
