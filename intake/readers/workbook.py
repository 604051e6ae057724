"""An .xlsx workbook, read with openpyxl: which sheet is meant, and its rows as text."""

import re
import tempfile
import warnings
import weakref
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS

from . import limits
from .archive import Archive, Survey
from .columns import CASE_COLUMNS, ISSUE_COLUMNS, STEP_FIELDS, Columns
from .header import WITHIN_LINES, Header, Split, find_header
from .problems import AmbiguousSheet, TooLarge, UnreadableFile, Warnings, quoted
from .table import Continuation

# They are about formatting that would be lost if the workbook were saved again.
warnings.filterwarnings("ignore", module="openpyxl")

_SAVE_AGAIN = "Save it as an Excel workbook (.xlsx), or save the sheet as CSV."
_OTHER_ARCHIVES = {
    "content.xml": "an OpenDocument file (.ods)",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "Index/Document.iwa": "a Numbers document",
}
_SAYS_ISSUES = re.compile(r"bug|defect|issue|backlog", re.I)
_SAYS_CASES = re.compile(r"test[ _-]?(?:case|scenario)", re.I)
# As in 0000 or "BUG-"000, by which a number shows as an id.
_ID_FORMAT = re.compile(r'((?:"[^"]*"|\\.|-)*)(0+)')


class _SharedTexts:
    """The texts that cells name by number. They are most of a workbook, so they wait on disk."""

    def __init__(self, xml: IO[bytes]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("Q", [0])
        events = iterparse(xml, ("start", "end"))
        _, root = next(events)
        for event, node in events:
            if event == "end" and node.tag.endswith("}si"):
                runs = [*node.iterfind("{*}t"), *node.iterfind("{*}r/{*}t")]
                text = "".join(run.text or "" for run in runs)
                self._ends.append(self._ends[-1] + self._file.write(text.encode()))
                root.clear()

    def __getitem__(self, number: int) -> str:
        start, end = self._ends[number : number + 2]
        self._file.seek(start)
        return self._file.read(end - start).decode()


class _Reader(ExcelReader):
    """Leaves out the parts that hold no cells."""

    archive: Archive

    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            self.archive.texts_part = part.PartName[1:]
            with self.archive.open(self.archive.texts_part) as xml:
                self.shared_strings = _SharedTexts(xml)  # type: ignore[assignment]

    def _skip(self, *arguments: Any) -> None:
        pass

    read_properties = read_custom = read_theme = read_chartsheet = _skip  # type: ignore[assignment]


@dataclass
class Sheet:
    cells: Any
    survey: Survey
    header: Header
    epoch: datetime
    ended_abruptly = False

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """The header and each row below it, with its number."""
        last = self.survey.last_filled_row
        width = max(place for place, name in enumerate(self.header.split.cells, 1) if name)
        if last > limits.SHEET_ROWS or last * width > limits.SHEET_CELLS:
            most = f"{limits.SHEET_ROWS:,} rows or {limits.SHEET_CELLS:,} cells"
            raise TooLarge(f"The sheet has more than {most}. Split it, or save it as CSV.")
        chars = 0
        for number, row in self._unmerged(_rows(self.cells, self.header.line, last, width)):
            # A text that is stored once may stand in any number of cells.
            if (chars := chars + sum(map(len, row))) > limits.WORKBOOK_BYTES:
                raise TooLarge(f"The sheet has more than {limits.WORKBOOK_BYTES:,} characters.")
            yield number, row

    def _unmerged(self, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        """A cell that is merged down over several records holds for each.

        A title that is merged down makes the rows one record, as with a case's steps.
        """
        starting: dict[int, dict[int, int]] = defaultdict(dict)
        with _unreadable_if_it_fails():
            for left, top, _, bottom in map(range_boundaries, self.survey.merged):
                if left and top and bottom and self.header.line < top < bottom:
                    starting[top][left - 1] = bottom
        title = self.header.found["title"][0]
        own = {title, *self.header.found.get("key", ())}
        running: dict[int, tuple[int, str]] = {}
        for number, row in rows:
            running = {place: merged for place, merged in running.items() if merged[0] >= number}
            for place, (_, text) in running.items():
                row[place] = "" if place in own or title in running or not row[title] else text
            if title in running:
                row = Continuation(row)
            for place, bottom in starting.get(number, {}).items():
                if place < len(row):
                    running[place] = (bottom, row[place])
            yield number, row


def open_sheet(file: IO[bytes], name: str | None, columns: Columns, problems: Warnings) -> Sheet:
    """The sheet with this name, or else the one visible sheet that is a table of `columns`."""
    book, surveys = _load(file)
    names = ", ".join(quoted(cells.title) for cells in book.worksheets[:20])
    if name:
        wanted = [c for c in book.worksheets if c.title.strip().casefold() == name.casefold()]
        if not wanted:
            raise AmbiguousSheet(f"No sheet is called {quoted(name)}. The workbook has {names}.")
    else:
        wanted = [cells for cells in book.worksheets if cells.sheet_state == "visible"]
    tops = {cells.title: _top(cells) for cells in wanted}
    tables = [
        Sheet(cells, surveys[cells.title], header, book.epoch)
        for cells in wanted
        if (header := find_header(tops[cells.title], columns))
    ]
    if not tables:
        where = f"The sheet {quoted(name)} has no" if name else "No visible sheet has a"
        raise UnreadableFile(f"{where} column called Title or Summary. The workbook has {names}.")
    sheet = _the_one_meant(tables, tops, columns)
    if others := ", ".join(quoted(other.cells.title) for other in tables if other is not sheet):
        read = quoted(sheet.cells.title)
        problems.add(None, f"Only the sheet {read} was read. For {others}, give sheet (--sheet).")
    for place in sorted({place for found in sheet.header.found.values() for place in found}):
        if cell := sheet.survey.uncalculated.get(get_column_letter(place + 1)):
            problems.add(
                None,
                f"Formulas such as {cell} were saved without their values, so they count as "
                "empty. Open the workbook in a spreadsheet, and save it again.",
            )
    return sheet


def _the_one_meant(tables: list[Sheet], tops: dict[str, list[Split]], columns: Columns) -> Sheet:
    """An empty template, a cover with a "Summary", or cases beside issues are no rivals."""

    def has_rows(sheet: Sheet) -> bool:
        return sheet.survey.last_filled_row > sheet.header.line

    def has_columns(sheet: Sheet) -> bool:
        return len(sheet.header.found) > 1

    def is_of_this_kind(sheet: Sheet) -> bool:
        name = sheet.cells.title
        return _lists_cases(name, tops[name]) == (columns is CASE_COLUMNS)

    for test in (has_rows, has_columns, is_of_this_kind):
        tables = list(filter(test, tables)) or tables
    if len(tables) > 1:
        names = ", ".join(quoted(sheet.cells.title) for sheet in tables[:20])
        raise AmbiguousSheet(
            f"Several sheets could be meant: {names}. Name one with sheet (--sheet)."
        )
    return tables[0]


def _lists_cases(name: str, top: list[Split]) -> bool:
    """Bug reports have steps and expected results too, so a sheet's name has the first word."""
    if told := _SAYS_ISSUES.search(name) or _SAYS_CASES.search(name):
        return told.re is _SAYS_CASES
    as_cases, as_issues = find_header(top, CASE_COLUMNS), find_header(top, ISSUE_COLUMNS)
    has_steps = as_cases and not STEP_FIELDS.isdisjoint(as_cases.found)
    return bool(has_steps and not (as_issues and "repro_steps" in as_issues.found))


def _load(file: IO[bytes]) -> tuple[Any, dict[str, Survey]]:
    with _unreadable_if_it_fails():
        archive = Archive(file)
        parts = archive.namelist()
        for part, kind in _OTHER_ARCHIVES.items():
            if part in parts:
                raise UnreadableFile(f"This is {kind}. {_SAVE_AGAIN}")
        if not any(part.startswith("xl/") for part in parts):
            raise UnreadableFile("This is a ZIP archive or a document, but not an Excel workbook.")
        reader = _Reader(file, read_only=True, data_only=True, keep_links=False)
        reader.archive = archive
        reader.read()
        archive.is_loading = False
        if not reader.wb.worksheets:
            raise ValueError("It has no sheets, or is in Strict Open XML")
        paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        return reader.wb, {c.title: archive.surveys[paths[c.title]] for c in reader.wb.worksheets}


@contextmanager
def _unreadable_if_it_fails() -> Iterator[None]:
    """openpyxl raises whatever a damaged part happens to lead to."""
    try:
        yield
    except UnreadableFile:
        raise
    except Exception as error:
        cause = quoted(error.__cause__ or error)
        raise UnreadableFile(
            f"This workbook is damaged, cut off or of an unknown kind: {cause}. {_SAVE_AGAIN}"
        ) from error


def _top(cells: Any) -> list[Split]:
    cells.reset_dimensions()  # Some programs store a wrong size.
    return [Split(number, row) for number, row in _rows(cells, 1, WITHIN_LINES, None) if any(row)]


def _rows(cells: Any, first: int, last: int, width: int | None) -> Iterator[tuple[int, list[str]]]:
    with _unreadable_if_it_fails():
        for number, row in enumerate(cells.iter_rows(first, last, 1, width), first):
            yield number, list(map(_text, row))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int) and (shown := _ID_FORMAT.fullmatch(cell.number_format or "")):
        return re.sub(r'["\\]', "", shown[1]) + str(value).zfill(len(shown[2]))
    return f"{value:.15g}" if isinstance(value, float) else str(value)
