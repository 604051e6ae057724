"""Finds a table's header and separator, past whatever someone has written above it."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass

from .columns import STEP_FIELDS, Columns
from .decoding import Source
from .problems import UnreadableFile, quoted
from .text import fold

_SEPARATORS = ",;\t|"
_WITHIN_LINES = 50
_MOST_CHARS = 120_000
_ENOUGH_COLUMNS = 4
_NEVER_VALUES = {"status", "priority", "due_at", "description", *STEP_FIELDS}
_ALSO_VALUES = {"closed_at", "cancelled_at", "archived_at"}


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: frozenset[str]
    # False if the lines end as Windows ends them, which then goes for those within cells too.
    plain_line_ends: bool


@dataclass(frozen=True)
class _Candidate:
    header: Header
    cells: list[str]
    found: dict[str, list[int]]
    follows_a_gap: bool

    @property
    def will_do(self) -> bool:
        # Further down, a lone "Task" or "Bug" is more likely a value than a header.
        is_sure = len(self.found) > 1 or self.header.line == 1 or self.says_title
        return "title" in self.found and is_sure

    @property
    def says_title(self) -> bool:
        return not self.header.names.isdisjoint(("title", "summary"))

    @property
    def may_be_names_and_values(self) -> bool:
        """Whether something unknown follows each known name: "Title, Sprint 12, Owner, Ann"."""
        known = {place for places in self.found.values() for place in places}
        return all(at + 1 not in known and any(self.cells[at + 1 : at + 2]) for at in known)

    def beats(self, earlier: "_Candidate") -> bool:
        score = len(self.found)
        if earlier.will_do and sum(map(bool, earlier.cells)) > 1:
            # Under a header, "Bug", "No" and "Done" are more likely values than a better header.
            if not self.says_title and _NEVER_VALUES.isdisjoint(self.found):
                return False
            score = len(self.found.keys() - _ALSO_VALUES)
        if score == len(earlier.found) > 1:
            return self.will_do and self.follows_a_gap and earlier.may_be_names_and_values
        return score > len(earlier.found)


def find_header(source: Source, columns: Columns) -> Header:
    """The line near the top that names the most known columns. A title must be among them."""
    best = None
    for candidate in _candidates(source, columns):
        if best and len(best.found) >= _ENOUGH_COLUMNS and candidate.header.line > best.header.line:
            break
        if best is None or candidate.beats(best):
            best = candidate
    if best is None or not best.will_do:
        raise UnreadableFile(
            "No column is called Title or Summary, so this is not a table that can be imported. "
            f"The file starts with {quoted(source.start.partition(chr(10))[0])}.",
            1,
        )
    return best.header


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _candidates(source: Source, columns: Columns) -> Iterator[_Candidate]:
    """Each line near the top that names a known column, split in each way that it can be."""
    text, follows_a_gap = source.open(newline=""), False
    for number in range(1, _WITHIN_LINES + 1):
        line = text.readline(_MOST_CHARS)
        plain = not line.endswith(("\r\n", "\r"))
        for separator in _SEPARATORS:
            cells = split_line(line, separator) if separator in f",{line}" else []
            if (found := columns.locate(cells)) and not _are_captions_and_values(cells):
                found.pop("fixed_id", None)  # Its column may be the key's too, and counts once.
                header = Header(number, separator, frozenset(map(fold, cells)), plain)
                yield _Candidate(header, cells, found, follows_a_gap)
        if len(line) == _MOST_CHARS:
            return
        follows_a_gap = not line.strip(f'{_SEPARATORS}" \r\n')


def _are_captions_and_values(cells: list[str]) -> bool:
    """A line such as "Title:, Sprint 12, Owner:, Ann" names no columns."""
    colons = [cell.rstrip().endswith(":") for cell in cells if cell.strip()]
    return len(colons) > 1 and all(colons[::2]) and not any(colons[1::2])
