"""What `dibs run` starts on a task: the user's own command, or a coding client."""

from dibs.runner.programs.base import Assignment, Launch, Program
from dibs.runner.programs.plain import PlainCommand
from dibs.runner.programs.transcript import Transcript

__all__ = ["Assignment", "Launch", "PlainCommand", "Program", "Transcript"]
