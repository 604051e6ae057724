import io
import re
import zipfile
from datetime import UTC, date, datetime

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from intake.readers import TooLarge, UnreadableFile, limits, read_cases
from tests.readers.reading import Read, as_file, cases, issues

SHEET = "xl/worksheets/sheet1.xml"
BACKLOG = [["ID", "Title", "Status"], [1, "Cart", "To do"], [2, "Pay", "Done"]]
TESTS = [["ID", "Title", "Steps", "Expected result"], ["T1", "Log in", "Type", "Welcome"]]


def workbook(rows=None, adjust=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, table in (sheets or {"Sheet": rows}).items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
    adjust(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def rewritten(file, pattern, replacement, part=SHEET):
    archive = zipfile.ZipFile(io.BytesIO(file))
    parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part], count = re.subn(pattern, lambda _: replacement, parts[part], count=1)
    assert count
    return zipped(parts)


def keys(read):
    return [record.key for record in read.records]


def test_a_title_above_the_header_and_empty_rows():
    rows = [["Sprint 12 backlog"], [], [None, *BACKLOG[0]], [], [None, *BACKLOG[1], "A side note"]]
    read = issues(
        workbook([*rows, [], [None, *BACKLOG[2]]], lambda b: b.active.merge_cells("A1:D1"))
    )
    assert (read.format, read.warnings) == ("xlsx", [])
    assert [(record.line, record.key) for record in read.records] == [(5, "1"), (7, "2")]
    assert read.values("status") == ["open", "done"]


@pytest.mark.parametrize(("is_1904", "serial"), [(False, 46115), (True, 44653)])
def test_dates_with_and_without_a_format(is_1904, serial):
    def adjust(book):
        if is_1904:
            book.epoch = CALENDAR_MAC_1904

    rows = [["Title", "Due"], ["a", date(2026, 4, 3)], ["b", serial], ["c", "2026-04-03"]]
    assert issues(workbook(rows, adjust)).values("due_at") == [datetime(2026, 4, 3, tzinfo=UTC)] * 3


def test_numbers_ticks_and_line_breaks():
    def adjust(book):
        book.active["A4"].number_format = '"BUG-"000'

    rows = [["ID", "Title", "Done", "Blocked by", "Notes"], [101, 404, True, None, "a_x000D_\nb"]]
    rows += [[1.1, "b", False, 101.0], [7, "c"]]
    read = issues(workbook(rows, adjust))
    assert keys(read) == ["101", "1.1", "BUG-007"]
    assert read.values("status") == ["done", "open", "open"]
    assert read.values("blocked_by")[1] == ["101"]
    assert (read.values("title")[0], read.values("description")[0]) == ("404", "a\nb")


def test_a_formula_gives_its_saved_value_or_a_warning():
    file = workbook([["ID", "Title", "Effort"], ["=ROW()-1", "Cart", "=1+1"]])
    (warning,) = issues(file).warnings
    assert "A2" in warning
    calculated = issues(rewritten(file, rb"<v ?/>|<v></v>", b"<v>1</v>"))
    assert (keys(calculated), calculated.warnings) == (["1"], [])


def test_a_cell_merged_down_holds_for_each_row():
    rows = [["Feature", "Title"], ["Cart", "Add"], [None, "Remove"], [], [None, "Other"]]
    read = issues(workbook(rows, lambda book: book.active.merge_cells("A2:A4")))
    assert (read.values("feature"), read.warnings) == (["Cart", "Cart", ""], [])


def test_a_case_merged_over_its_steps_is_one_case():
    def adjust(book):
        for cells in ("A2:A3", "B2:B3", "D2:D3"):
            book.active.merge_cells(cells)

    rows = [*TESTS, [None, None, "Press Enter"], ["T2", "Log out", "Leave", "Bye"]]
    read = cases(workbook(rows, adjust))
    assert (keys(read), read.warnings) == (["T1", "T2"], [])
    assert read.values("steps")[0] == "1. Type\n   Expected result: Welcome\n2. Press Enter"


def test_an_issue_merged_over_several_rows_is_one_issue():
    rows = [["Title", "Steps to reproduce"], ["Cart", "Add"], [None, "Remove"], ["Pay", "Press"]]
    read = issues(workbook(rows, lambda book: book.active.merge_cells("A2:A3")))
    assert (read.values("repro_steps"), read.warnings) == (["Add\nRemove", "Press"], [])


def test_shared_texts_and_styled_rows_as_spreadsheets_write_them():
    kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = b'<Override PartName="/xl/texts.xml" ContentType="%b"/></Types>' % kind
    file = rewritten(workbook([["Title"]]), b"</Types>", listed, "[Content_Types].xml")
    row = b'<row r="7" spans="1:1" ht="12.8" customHeight="1"><c r="A7" t="s"><v>1</v></c></row>'
    file = rewritten(file, b"</sheetData>", row + b"</sheetData>")
    with zipfile.ZipFile(packed := io.BytesIO(file), "a") as archive:
        archive.writestr(
            "xl/texts.xml",
            '<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
            "<si><t>Été</t></si><si><r><t>Red </t></r><r><t>東京</t></r>"
            "<rPh><t>トウキョウ</t></rPh></si>"
            "</sst>",
        )
    (record,) = issues(packed.getvalue()).records
    assert (record.line, record.fields["title"]) == (7, "Red 東京")


def test_a_wrong_stored_size_hides_no_rows():
    file = rewritten(workbook(BACKLOG), rb'ref="A1:C3"', b'ref="A1"')
    assert keys(issues(file)) == ["1", "2"]


def test_the_one_sheet_that_is_meant_is_found():
    def hide(book):
        book["Old"].sheet_state = "hidden"
        book.create_chartsheet("Chart")

    cover, old = [["Summary"], ["All is well"]], [BACKLOG[0], [9, "Gone"]]
    file = workbook(None, hide, Cover=cover, Old=old, Empty=BACKLOG[:1], QA=TESTS, Bugs=BACKLOG)
    assert (keys(issues(file)), keys(cases(file))) == (["1", "2"], ["T1"])
    assert 'Only the sheet "Bugs" was read' in issues(file).warnings[0]
    assert keys(issues(file, sheet="old")) == ["9"]


def test_two_sheets_that_could_be_meant():
    file = workbook(Web=TESTS, App=[TESTS[0], ["T9", "Swipe"]])
    with pytest.raises(UnreadableFile, match=r'"Web", "App".*--sheet'):
        cases(file)
    assert keys(Read(read_cases(as_file(file), sheet="App"))) == ["T9"]
    with pytest.raises(UnreadableFile, match=r'No sheet is called "TV".*"Web", "App"'):
        issues(file, sheet="TV")


def test_a_trackers_export_is_known_as_a_workbook_too():
    read = issues(workbook([["Issue key", "Issue id", "Summary"], ["SHOP-1", 10001, "Cart"]]))
    assert (read.format, read.records[0].fixed_id) == ("jira", "10001")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"\.xls\), a workbook with a password"),
        (zipped({"mimetype": "", "content.xml": ""}), r"\.ods"),
        (zipped({"xl/workbook.bin": ""}), r"\.xlsb"),
        (zipped({"issues.csv": "Title"}), "not an Excel workbook"),
        (workbook(BACKLOG)[:-40], "cut off"),
        (rewritten(workbook(BACKLOG), b"</sheetData>", b""), "damaged"),
        (rewritten(workbook(BACKLOG), b"<v>2</v>", b"<v>two</v>"), "damaged"),
        (rewritten(workbook(BACKLOG), b"^", b'<!DOCTYPE a [<!ENTITY b "c">]>'), "DTD"),
        (workbook([["Price"], [3]]), "No visible sheet has a column called Title"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named(file, cause):
    with pytest.raises(UnreadableFile, match=cause):
        issues(file)


@pytest.mark.parametrize(
    ("limit", "most"),
    [
        ("WORKBOOK_BYTES", 3000),
        ("WORKBOOK_LAYOUT_BYTES", 1000),
        ("WORKBOOK_PARTS", 3),
        ("WORKBOOK_ELEMENTS", 20),
        ("RECORD_PARTS", 2),
        ("SHEET_ROWS", 2),
        ("SHEET_CELLS", 8),
    ],
)
def test_past_a_limit(monkeypatch, limit, most):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(TooLarge, match=f"{most:,}"):
        issues(workbook(BACKLOG))


def test_one_huge_row_or_one_text_in_many_cells(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_ELEMENTS", 1000)
    with pytest.raises(TooLarge, match="in one row"):
        issues(rewritten(workbook(BACKLOG), b"</row>", b"<c/>" * 1000 + b"</row>"))
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100_000)
    rows = [["Title", "Notes"], ["First", "x" * 30_000], *[["Next"]] * 4]
    with pytest.raises(TooLarge, match="characters"):
        issues(workbook(rows, lambda book: book.active.merge_cells("B2:B6")))


def test_empty_rows_formatted_to_the_end_of_the_sheet_are_not_read():
    last = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    assert keys(issues(rewritten(workbook(BACKLOG), b"</sheetData>", last))) == ["1", "2"]
