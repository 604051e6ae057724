"""A table as people save it: any separator, a title above the header, empty and short rows."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

from . import limits
from .columns import Columns, Row
from .decoding import Source
from .header import Header, split_line
from .problems import BadRecord, TooLarge, UnreadableFile

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARS))

CONTINUES = "continues"
"""The field that marks a row as a `Continuation`."""
_NOT_DATA = re.compile(r"```\w*")


class Continuation(list[str]):
    """The cells of a row that belongs to the record above it."""


class Lines(Protocol):
    """The header and what follows it, as cells, each with the line that it starts on."""

    @property
    def ended_abruptly(self) -> bool: ...

    def __iter__(self) -> Iterator[tuple[int, list[str]]]: ...


def rows(
    lines: Lines, columns: Columns, tidy: Callable[[str], str], is_export: bool
) -> Iterator[tuple[int, Row | BadRecord]]:
    """Each row that holds anything, with the line it starts on."""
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
        row = {name: [tidy(cells[i]) for i in places] for name, places in located.items()}
        yield line, row | {CONTINUES: ["yes"]} if isinstance(cells, Continuation) else row


def with_continuations_joined(
    rows: Iterable[tuple[int, Any]], fields: Collection[str]
) -> Iterator[tuple[int, Any]]:
    """Each record as one row, with a line in these fields for each row that it spans."""
    record: list[tuple[int, Any]] = []
    row: Any
    for line, row in chain(rows, [(0, {})]):
        if record and CONTINUES not in row:
            first = record[0][1]
            for field in first.keys() & fields if len(record) > 1 else ():
                first[field][0] = "\n".join(filter(None, (part[field][0] for _, part in record)))
            yield record[0]
            record = []
        record.append((line, row))


class CsvLines:
    """The file from its header on, split into cells."""

    def __init__(self, source: Source, header: Header) -> None:
        self._text = source.open(newline="")
        self._separator = header.split.separator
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
        return split_line(self._last, self._separator)
