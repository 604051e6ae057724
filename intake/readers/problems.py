"""What goes wrong: with the whole file, with one record, or with one value."""

from . import limits
from .text import one_line


class UnreadableFile(Exception):
    """Nothing may be taken from this file. `line` is None when the fault has no one place."""

    remedy = "Correct the file and send it again."

    def __init__(self, cause: str, line: int | None = None, column: int | None = None) -> None:
        self.line = line
        self.column = column
        place = f"Line {line}, column {column}" if column else f"Line {line}"
        super().__init__(f"{place}: {cause}" if line else cause)


class AmbiguousDate(UnreadableFile):
    remedy = "Send the file again with date_order."


class AmbiguousIds(UnreadableFile):
    remedy = "Send the file again with match_by or source."


class AmbiguousSheet(UnreadableFile):
    remedy = "Send the file again with sheet."


class WrongEncoding(UnreadableFile):
    remedy = "Send the file again with encoding, or save it as UTF-8."


class TooLarge(UnreadableFile):
    """The file is past one of `limits`."""


class BadRecord(Exception):
    """One record is skipped, with this as the warning."""


class Warnings:
    """The first warnings in full, and a count of the rest."""

    def __init__(self) -> None:
        self._kept: list[str] = []
        self._more = 0

    def add(self, line: int | None, text: str) -> None:
        if len(self._kept) < limits.WARNINGS:
            self._kept.append(f"Line {line}: {text}" if line else text)
        else:
            self._more += 1

    def add_once(self, line: int | None, text: str) -> None:
        """For a remark that would otherwise repeat on every row."""
        if not any(kept.endswith(text) for kept in self._kept):
            self.add(line, text)

    def as_list(self) -> list[str]:
        return self._kept + ([f"… and {self._more:,} more warnings."] if self._more else [])


def quoted(value: object) -> str:
    """A value from the file, made short and safe enough to stand in a message."""
    text = one_line(str(value)[:200])
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'
