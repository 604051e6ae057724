"""CSV as people save it: any separator, a title above the header, empty and short rows."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import limits
from .columns import Columns, Row
from .decoding import Source
from .problems import BadRecord, TooLarge, UnreadableFile, quoted
from .text import fold

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARS))

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_HEADER_CHARS = 120_000
_ALSO_VALUES = {"closed_at", "cancelled_at", "archived_at"}
_NOT_DATA = re.compile(r"```\w*")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: frozenset[str]
    # False if the lines end as Windows ends them, which then goes for those within cells too.
    plain_line_ends: bool


def find_header(source: Source, columns: Columns) -> Header:
    """The line near the top that names the most known columns. A title must be among them."""
    text = source.open(newline="")
    best, most, best_is_a_row, best_is_pairs, after_a_gap = None, 0, False, False, False
    for number in range(1, _HEADER_WITHIN + 1):
        line = text.readline(_HEADER_CHARS)
        for separator in _SEPARATORS:
            cells = _split(line, separator) if separator in f",{line}" else []
            found = {} if _is_captions_and_values(cells) else columns.locate(cells)
            # Under a header, "Done" and "Closed" are more likely values than a better header.
            score = len(found.keys() - _ALSO_VALUES) if best and best_is_a_row else len(found)
            wins_a_tie = best_is_pairs and after_a_gap and score > 1 and "title" in found
            if score > most or (score == most and wins_a_tie):
                best_is_a_row = sum(map(bool, cells)) > 1
                best_is_pairs = _is_names_and_values(cells, found)
                most, names = len(found), frozenset(map(fold, cells))
                plain = not line.endswith(("\r\n", "\r"))
                # Further down, a lone "Task" or "Bug" is more likely a value than a header.
                is_sure = most > 1 or number == 1 or names & {"title", "summary"}
                best = (
                    Header(number, separator, names, plain)
                    if "title" in found and is_sure
                    else None
                )
        after_a_gap = not line.strip(f'{_SEPARATORS}" \r\n')
        if most > 3 or len(line) == _HEADER_CHARS:
            break
    if best is None:
        raise UnreadableFile(
            "No column is called Title or Summary, so this is not a table that can be imported. "
            f"The file starts with {quoted(source.start.partition(chr(10))[0])}.",
            1,
        )
    return best


def _is_captions_and_values(cells: list[str]) -> bool:
    """A line such as "Title:, Sprint 12, Owner:, Ann" names no columns."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    colons = [cell.endswith(":") for cell in filled]
    return len(filled) > 1 and all(colons[::2]) and not any(colons[1::2])


def _is_names_and_values(cells: list[str], found: dict[str, list[int]]) -> bool:
    """Whether something unknown follows each known name, as in "Title, Sprint 12, Owner, Ann"."""
    known = {place for places in found.values() for place in places}
    return all(place + 1 not in known and any(cells[place + 1 : place + 2]) for place in known)


def rows(
    source: Source, header: Header, columns: Columns, tidy: Callable[[str], str], is_export: bool
) -> Iterator[tuple[int, Row | BadRecord]]:
    """Each row that holds anything, with the line it starts on."""
    lines = _Lines(source, header)
    table = iter(lines)
    _, names = next(table)
    located = columns.locate(names)
    widths: set[int] = set()
    for line, cells in table:
        if not "".join(cells).strip() or (len(cells) == 1 and _NOT_DATA.fullmatch(cells[0])):
            continue
        if len(names) > 1 and [cell.lstrip("\ufeff") for cell in cells[:2]] == names[:2]:
            # Exports come in pages, which people join with each page's header left in.
            names, located, widths = cells, columns.locate(cells), set()
            continue
        # A tracker writes rows of one width, so a shorter one that ends the file was cut.
        if is_export and len(widths) == 1 and len(cells) < min(widths) and lines.ended_abruptly:
            raise UnreadableFile("The file is cut off: its last row is incomplete.", line)
        widths.add(len(cells))
        if "".join(cells[len(names) :]).strip():
            yield line, BadRecord(f"it has {len(cells)} cells and the header has {len(names)}")
            continue
        cells += [""] * (len(names) - len(cells))
        yield line, {name: [tidy(cells[i]) for i in places] for name, places in located.items()}


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


class _Lines:
    """The file from its header on, split into cells."""

    def __init__(self, source: Source, header: Header) -> None:
        self._text = source.open(newline="")
        self._separator = header.separator
        for _ in range(header.line - 1):
            self._text.readline()
        self._number = self._row_start = header.line - 1
        self._last = ""
        self._chars = self._parts = 0

    @property
    def ended_abruptly(self) -> bool:
        return not self._last.endswith(("\n", "\r"))

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            iter(self._next_line, ""), delimiter=self._separator, skipinitialspace=True, strict=True
        )
        while True:
            self._row_start, self._chars, self._parts = self._number + 1, 0, 0
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = self._despite_stray_quotes()
            if cells is None:
                return
            yield self._row_start, cells

    def _next_line(self) -> str:
        self._last = self._text.readline(limits.RECORD_CHARS + 1)
        self._number += 1
        self._chars += len(self._last)
        self._parts += self._last.count(self._separator)
        if self._chars > limits.RECORD_CHARS or self._parts > limits.RECORD_PARTS:
            raise TooLarge("This one row is too large to read.", self._row_start)
        return self._last

    def _despite_stray_quotes(self) -> list[str]:
        """Within a line a stray quote does little harm. Across lines it swallows whole rows."""
        if not self._last:
            cause = "The file is cut off, or a quote is missing: a quoted cell here never ends."
            raise UnreadableFile(cause, self._row_start)
        if self._number > self._row_start:
            cause = f"A quoted cell starts here and runs into a stray quote on line {self._number}."
            raise UnreadableFile(cause, self._row_start)
        return _split(self._last, self._separator)
