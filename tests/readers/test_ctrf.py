import json

import pytest

from intake.readers import UnreadableFile

from .reading import report
from .samples import CTRF, ctrf


def test_known_by_its_shape():
    read = report(CTRF)
    assert read.format == "ctrf"
    assert [(r.status, r.duration_ms) for r in read.records] == [
        ("passed", 250),
        ("failed", 1),
        ("skipped", 0),
    ]
    assert (read.records[1].message, read.records[1].trace) == ("1 != 2", "at 3")
    assert read.records[2].spec == "cart.test.js::ships"


def test_attempts_are_not_extra_tests():
    attempts = [{"status": "failed", "message": "\x1b[31mslow\x1b[0m"}, {"status": "passed"}]
    (record,) = report(ctrf({"name": "t", "status": "passed", "retryAttempts": attempts})).records
    assert (record.flaky, record.retries, record.message) == (True, 1, "slow")


def test_an_unknown_status_is_never_a_pass():
    read = report(ctrf({"name": "t", "status": "maybe"}, 7))
    assert [record.status for record in read.records] == ["skipped"]
    assert len(read.warnings) == 2


def test_text_that_a_database_refuses():
    (record,) = report(ctrf({"name": "a\0b\ud83d", "status": "failed", "trace": "\udc00"})).records
    assert (record.title, record.trace) == ("ab\ufffd", "\ufffd")


@pytest.mark.parametrize(
    ("content", "said"),
    [(CTRF[:-20], "cut off"), (json.dumps([{"title": "x"}]), "not a CTRF"), ("{}", "not a CTRF")],
)
def test_refusals(content, said):
    with pytest.raises(UnreadableFile, match=said):
        report(content)


def test_a_name_that_holds_its_file_is_the_spec():
    test = {"name": "a.py::T::t", "status": "passed", "suite": ["a.py", "T"], "filePath": "a.py"}
    (record,) = report(ctrf(test)).records
    assert record.title == record.spec == "a.py::T::t"
