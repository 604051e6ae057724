"""Works out what a file is from its content, and hands it to the right reader."""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from datetime import datetime
from itertools import islice
from typing import IO, Any, NamedTuple, TypeVar

from . import beads, case_rows, cells, ctrf, github, issue_rows, junit, limits, table
from .columns import CASE_COLUMNS, ISSUE_COLUMNS, Columns, Row
from .dates import Dates
from .decoding import ZIP, Source
from .header import Header, find_header, splits_of
from .json_records import json_records
from .json_values import dig
from .problems import BadRecord, TooLarge, UnreadableFile, Warnings, quoted
from .records import CaseRecord, IssueRecord, Overall, Reading, ReportReading, Skipped
from .text import fold, paragraphs
from .values import Values

Record = TypeVar("Record")
Entries = Callable[[], Iterable[tuple[int, Any]]]

_JSON = re.compile(r'\{\s*["}]|\[\s*[\[\]{]|[\[{]\s*\Z|\[\s*(?:null|[\d"][^\]]*\]\s*\Z)')
_JSON_AFTER_A_REMARK = re.compile(r"(?:```|//|<<<<).*\n\s*[\[{]")
_XML = re.compile(r"<[?!]|<[A-Za-z][^<>]*>")
_MULTILINE_FIELDS = ("description", "repro_steps", "labels", "blocked_by")
_DATE_FIELDS = ("created_at", "updated_at", "closed_at", "cancelled_at", "archived_at", "due_at")


class _Table(NamedTuple):
    format: str
    rows: Entries
    warnings: Warnings
    epoch: datetime | None = None


def read_report(file: IO[bytes], encoding: str | None = None) -> ReportReading:
    # Test runners copy whatever a test printed, and one such byte must not lose a whole run.
    source = Source(file, encoding, replace_stray_bytes=True)
    overall = Overall()
    if source.start.lstrip("\ufeff").startswith("<"):
        records = _within_limit(junit.read(source, overall))
        return ReportReading("junit", records, source.warnings, overall)
    if _JSON.match(source.start):
        records = _within_limit(ctrf.read(source, overall))
        return ReportReading("ctrf", records, source.warnings, overall)
    start = quoted(source.start.partition("\n")[0])
    raise UnreadableFile(f"This is neither JUnit XML nor CTRF JSON: it starts with {start}.", 1)


def read_issues(
    file: IO[bytes],
    date_order: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Reading[IssueRecord | Skipped]:
    if _is_workbook(file):
        found = _sheet(file, sheet, ISSUE_COLUMNS, _issue_format)
        rows = found.rows
        found = found._replace(
            rows=lambda: table.with_continuations_joined(rows(), _MULTILINE_FIELDS)
        )
        return _read_table(found, issue_rows.read, date_order)
    source = Source(file, encoding)
    sample = _json_sample(source, "issues")
    if sample is not None and not any("ref" in item for item in sample):
        for format, reader in (("github", github), ("beads", beads)):
            if not sample or any(map(reader.recognises, sample)):
                values = Values(source.warnings, Dates(date_order))
                records = _each(json_records(source), reader.read, values)
                return Reading(format, records, source.warnings)
    found = _table(source, sample, ISSUE_COLUMNS, _issue_format)
    return _read_table(found, issue_rows.read, date_order)


def read_cases(
    file: IO[bytes],
    date_order: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Reading[CaseRecord | Skipped]:
    if _is_workbook(file):
        found = _sheet(file, sheet, CASE_COLUMNS, _case_format)
    else:
        source = Source(file, encoding)
        found = _table(source, _json_sample(source, "test cases"), CASE_COLUMNS, _case_format)
    if found.format in ("csv", "xlsx"):
        rows = found.rows
        found = found._replace(rows=lambda: case_rows.with_steps_joined(_within_limit(rows())))
    return _read_table(found, case_rows.read, date_order)


def _is_workbook(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(len(ZIP)) == ZIP


def _issue_format(names: Set[str]) -> str:
    if case_rows.format_of(names) == "dibs":
        raise UnreadableFile("This is an export of test cases. Import it with import_cases.", 1)
    return issue_rows.format_of(names)


def _case_format(names: Set[str]) -> str:
    if issue_rows.format_of(names) == "dibs":
        raise UnreadableFile("This is an export of issues. Import it with import_issues.", 1)
    return case_rows.format_of(names)


def _json_sample(source: Source, wanted: str) -> list[dict[str, Any]] | None:
    """The first records of a JSON file, or None if the file is not JSON."""
    if _XML.match(source.start):
        kind = "a test report" if "<testsuite" in source.start else "XML or a web page"
        raise UnreadableFile(f"This is {kind}, not a CSV, Excel or JSON file of {wanted}.", 1)
    if not (_JSON.match(source.start) or _JSON_AFTER_A_REMARK.match(source.start)):
        return None
    first = [value for _, value in islice(json_records(source), 20)]
    sample = [item for item in first if isinstance(item, dict)]
    if not first or any("title" in ISSUE_COLUMNS.locate(set(item) - {"name"}) for item in sample):
        return sample
    cause = f"This JSON holds no {wanted}: its records have no title."
    if dig(first[0], "results", "tests") is not None:
        cause = f"This is a test report, not a file of {wanted}."
    elif message := dig(first[0], "message"):
        cause = f"This is an error reply, not a file of {wanted}: {quoted(message)}."
    raise UnreadableFile(cause, 1)


def _table(
    source: Source,
    sample: list[dict[str, Any]] | None,
    columns: Columns,
    format_of: Callable[[Set[str]], str],
) -> _Table:
    if sample is not None:
        is_own = format_of({fold(key) for item in sample for key in item}) == "dibs"
        return _Table(
            "dibs" if is_own else "json",
            lambda: (
                (line, columns.row_from(item) if isinstance(item, dict) else item)
                for line, item in json_records(source)
            ),
            source.warnings,
        )
    if not (header := find_header(splits_of(source), columns)):
        raise UnreadableFile(
            "No column is called Title or Summary, so this is not a table that can be imported. "
            f"The file starts with {quoted(source.start.partition(chr(10))[0])}.",
            1,
        )
    format = format_of(header.names)
    rows = _rows(lambda: table.CsvLines(source, header), header, columns, format)
    return _Table(format, rows, source.warnings)


def _sheet(
    file: IO[bytes], name: str | None, columns: Columns, format_of: Callable[[Set[str]], str]
) -> _Table:
    from .workbook import open_sheet  # openpyxl is slow to load, and most servers never need it.

    warnings = Warnings()
    sheet = open_sheet(file, name, columns, warnings)
    format = format_of(sheet.header.names)
    rows = _rows(lambda: sheet, sheet.header, columns, format)
    return _Table("xlsx" if format == "csv" else format, rows, warnings, sheet.epoch)


def _rows(
    lines: Callable[[], table.Lines], header: Header, columns: Columns, format: str
) -> Entries:
    def tidy(cell: str) -> str:
        if format != "dibs":
            if cell.startswith("'") and format != "csv":
                cell = cells.restore_foreign(cell)
            return paragraphs(cell) if cell else ""
        return cells.restore(cell if header.split.plain_line_ends else re.sub("\r\n?", "\n", cell))

    return lambda: table.rows(lines(), columns, tidy, format != "csv")


def _read_table(
    found: _Table,
    read: Callable[[Row, Values, str], Record],
    date_order: str | None,
) -> Reading[Record | Skipped]:
    def all_dates() -> Iterator[str]:
        for _, row in islice(found.rows(), limits.RECORDS):
            if isinstance(row, dict):
                yield from (row[field][0] for field in _DATE_FIELDS if field in row)

    dates = Dates(date_order, all_dates, found.epoch)
    values = Values(found.warnings, dates, exact=found.format == "dibs")
    records = _each(found.rows(), lambda row, values: read(row, values, found.format), values)
    return Reading(found.format, records, found.warnings)


def _each(
    entries: Iterable[tuple[int, Any]], read: Callable[[Any, Values], Record], values: Values
) -> Iterator[Record | Skipped]:
    for values.line, entry in _within_limit(entries):
        try:
            if isinstance(entry, BadRecord):
                raise entry
            if not isinstance(entry, dict):
                raise BadRecord(f"{quoted(entry)} is not a record")
            yield read(entry, values)
        except BadRecord as reason:
            values.warn(f"Skipped, because {reason}.")
            yield Skipped(values.line, "It cannot be read: a warning says why.")


def _within_limit(records: Iterable[Record]) -> Iterator[Record]:
    for count, record in enumerate(records, 1):
        if count > limits.RECORDS:
            raise TooLarge(f"The file holds more than {limits.RECORDS:,} records. Split it.")
        yield record
