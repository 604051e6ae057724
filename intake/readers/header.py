"""Finds a table's header and separator, past whatever someone has written above it."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .columns import STEP_FIELDS, Columns
from .decoding import Source
from .text import fold

_SEPARATORS = ",;\t|"
WITHIN_LINES = 50
_MOST_CHARS = 120_000
_ENOUGH_COLUMNS = 4
_NEVER_VALUES = {"status", "priority", "due_at", "description", *STEP_FIELDS}
_ALSO_VALUES = {"closed_at", "cancelled_at", "archived_at"}


class Split(NamedTuple):
    """A line near the top as cells. A line of text can be split in several ways."""

    line: int
    cells: list[str]
    separator: str = ""
    # False if the lines end as Windows ends them, which then goes for those within cells too.
    plain_line_ends: bool = True


@dataclass(frozen=True)
class Header:
    split: Split
    names: frozenset[str]
    found: dict[str, list[int]]
    follows_a_gap: bool

    @property
    def line(self) -> int:
        return self.split.line

    @property
    def will_do(self) -> bool:
        # Further down, a lone "Task" or "Bug" is more likely a value than a header.
        is_sure = len(self.found) > 1 or self.line == 1 or self.says_title
        return "title" in self.found and is_sure

    @property
    def says_title(self) -> bool:
        return not self.names.isdisjoint(("title", "summary"))

    @property
    def may_be_names_and_values(self) -> bool:
        """Whether something unknown follows each known name: "Title, Sprint 12, Owner, Ann"."""
        known = {place for places in self.found.values() for place in places}
        return all(at + 1 not in known and any(self.split.cells[at + 1 : at + 2]) for at in known)

    def beats(self, earlier: "Header") -> bool:
        score = len(self.found)
        if earlier.will_do and sum(map(bool, earlier.split.cells)) > 1:
            # Under a header, "Bug", "No" and "Done" are more likely values than a better header.
            if not self.says_title and _NEVER_VALUES.isdisjoint(self.found):
                return False
            score = len(self.found.keys() - _ALSO_VALUES)
        if score == len(earlier.found) > 1:
            return self.will_do and self.follows_a_gap and earlier.may_be_names_and_values
        return score > len(earlier.found)


def find_header(splits: Iterable[Split], columns: Columns) -> Header | None:
    """The line near the top that names the most known columns. A title must be among them."""
    best, filled = None, {0}
    for split in splits:
        if best and len(best.found) >= _ENOUGH_COLUMNS and split.line > best.line:
            break
        filled.add(split.line)
        found = columns.locate(split.cells)
        found.pop("fixed_id", None)  # Its column may be the key's too, and counts once.
        if found and not _are_captions_and_values(split.cells):
            names = frozenset(map(fold, split.cells))
            header = Header(split, names, found, follows_a_gap=split.line - 1 not in filled)
            if best is None or header.beats(best):
                best = header
    return best if best and best.will_do else None


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def splits_of(source: Source) -> Iterator[Split]:
    """Each line near the top that holds anything, split in each way that it can be."""
    text = source.open(newline="")
    for number in range(1, WITHIN_LINES + 1):
        line = text.readline(_MOST_CHARS)
        plain = not line.endswith(("\r\n", "\r"))
        for separator in _SEPARATORS if line.strip(f'{_SEPARATORS}" \r\n') else "":
            if separator in f",{line}":
                yield Split(number, split_line(line, separator), separator, plain)
        if len(line) == _MOST_CHARS:
            return


def _are_captions_and_values(cells: list[str]) -> bool:
    """A line such as "Title:, Sprint 12, Owner:, Ann" names no columns."""
    colons = [cell.rstrip().endswith(":") for cell in cells if cell.strip()]
    return len(colons) > 1 and all(colons[::2]) and not any(colons[1::2])
