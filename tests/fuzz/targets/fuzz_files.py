"""Any file is read or refused with a cause, and what is read can be stored."""

import contextlib
import csv
import io
import itertools
import json
import zipfile

import pytest

from hosting import verify
from intake.readers import UnreadableFile
from tests.fuzz import inputs
from tests.fuzz.stored import every_row, undone
from tests.readers import reading, samples
from tests.readers.test_workbooks import workbook, zipped

THREADS = """\
Title,ID,Comment,Blocked by,Parent,On hold,Spec,Repro links
One,1,22/Sep/25 9:26 AM;kim;Seen it,2,3,Waiting for design,a.py,https://a.example/1
Two,2,,,3,,,
Three,3,,,,,,
"""
GO = """\
<testsuite name="shop"><testcase classname="shop" name="TestPay[visa]" file="pay_test.go">
<failure message="Failed" type="AssertionError">=== RUN   TestPay
    pay_test.go:12: want 1
        Error Trace: pay_test.go:12
        Error: Not equal
--- FAIL: TestPay (0.00s)</failure><system-out>panic: at /src/pay.go:3</system-out>
</testcase></testsuite>"""
READERS = {"import_issues": reading.issues, "upload_report": reading.report}
READERS["import_cases"] = reading.cases
FILES = [
    *(("import_issues", text) for text in (*samples.ISSUE_FILES.values(), THREADS)),
    *(("upload_report", text) for text in (*samples.REPORTS.values(), GO)),
    ("import_cases", samples.CASES),
]


def spoilt(random, text):
    if random.random() < 0.25:
        return inputs.damaged(random, text.encode())
    if text.startswith(("[", "{")):
        is_lines = text is samples.BEADS
        document = json.loads(f"[{','.join(text.splitlines())}]" if is_lines else text)
        return inputs.with_odd_values(random, document)[0]
    return inputs.with_a_word_replaced(random, text)


def read(operation, content):
    with contextlib.suppress(UnreadableFile):
        READERS[operation](content)


def test_text_files(trials):
    for _ in trials.rounds(600):
        operation, text = trials.random.choice(FILES)
        content = spoilt(trials.random, text)
        with trials.of(operation, content):
            read(operation, content)


def test_workbooks(trials):
    random = trials.random
    whole = workbook([*csv.reader(io.StringIO(samples.SHEET)), ["Numbers", 1.5, True]])
    archive = zipfile.ZipFile(io.BytesIO(whole))
    parts = {name: archive.read(name) for name in archive.namelist() if "theme" not in name}
    for _ in trials.rounds(150):
        name = random.choice(sorted(parts))
        part = spoilt(random, parts[name].decode())
        is_packing_damaged = random.random() < 0.2
        content = (
            inputs.damaged(random, whole) if is_packing_damaged else zipped(parts | {name: part})
        )
        with trials.of(name, content if is_packing_damaged else part):
            read("import_issues", content)


def test_a_long_run_in_every_value_at_once(trials):
    for piece, (operation, text) in [
        (" ", FILES[0]),
        *trials.some(itertools.product(inputs.PIECES, FILES), 40),
    ]:
        run = "é" + piece * (inputs.RUN_LENGTH // len(piece)) + "!"
        if text.startswith(("[", "{", "<")):
            test = {"name": run, "status": "failed", "message": run, "trace": run, "filePath": run}
            operation, content = "upload_report", samples.ctrf(test)
        else:
            header = next(csv.reader(io.StringIO(text)))
            csv.writer(table := io.StringIO()).writerows([header, [run] * len(header)])
            content = table.getvalue()
        with trials.of(operation, content):
            read(operation, content)


@pytest.mark.parametrize("depth", [99, 950, 100_000])
def test_nesting(trials, depth):
    for operation, content in [
        ("import_issues", '[{"title": "t", "labels": ' + "[" * depth + "]" * depth + "}]"),
        ("import_issues", '{"data":' * depth + "[]" + "}" * depth),
        ("upload_report", '<testsuite name="a">' * depth + "<testcase/>" + "</testsuite>" * depth),
    ]:
        with trials.of(operation, content):
            read(operation, content)


@pytest.mark.on_both
def test_an_upload_is_stored_or_leaves_nothing(trials, clock, boss):
    before = every_row()
    for _ in trials.rounds(80):
        operation, text = trials.random.choice(FILES)
        content = spoilt(trials.random, text)
        with trials.of(operation, content), undone():
            status = boss.response(operation, project="WEB", file=content).status_code
            assert status < 500
            if status >= 400:
                assert every_row() == before
            else:
                assert list(verify.faults()) == []
                for export in ("export_issues", "export_cases"):
                    assert boss.response(export, project="WEB").getvalue()
