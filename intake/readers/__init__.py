"""Readers turn an uploaded file into records. They know nothing of Django or the database.

Each streams from a seekable binary file, so memory does not grow with the file. Whatever cannot
be read raises `UnreadableFile`, at the call or while the records are being taken.
"""

from .detection import read_cases, read_issues, read_report
from .problems import TooLarge, UnreadableFile

__all__ = ["TooLarge", "UnreadableFile", "read_cases", "read_issues", "read_report"]
