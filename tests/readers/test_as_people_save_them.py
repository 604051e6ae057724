import csv
import dataclasses
import io
import unicodedata

import pytest

from .reading import cases, issues, report
from .samples import CASES, ISSUE_FILES, REPORTS, TABLES


def rewritten(change=lambda rows: rows, **dialect):
    def save(text):
        out = io.StringIO()
        csv.writer(out, **dialect).writerows(change(list(csv.reader(io.StringIO(text)))))
        return out.getvalue()

    return save


def trimmed(row):
    return trimmed(row[:-1]) if row and not row[-1] else row


ANY_FILE = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines around": lambda text: f"\n{text}\n \n",
    "no last line end": str.rstrip,
    "separate accents": lambda text: unicodedata.normalize("NFD", text),
}
TABLES_ONLY = {
    "semicolons": rewritten(delimiter=";"),
    "tabs": rewritten(delimiter="\t"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "upper-case header": rewritten(lambda rows: [[f"{n.upper()} " for n in rows[0]], *rows[1:]]),
    "first column last": rewritten(lambda rows: [row[1:] + row[:1] for row in rows]),
    "a title above": rewritten(lambda rows: [["Summary"], ["Exported", "today"], [], *rows]),
    "empty rows": rewritten(lambda rows: [*rows[:2], [], [""] * 5, *rows[2:]]),
    "short rows": rewritten(lambda rows: [trimmed(row) for row in rows]),
    "a separator line": lambda text: "sep=;\n" + rewritten(delimiter=";")(text),
}
FILES = {
    **{name: (issues, text) for name, text in ISSUE_FILES.items()},
    **{name: (report, text) for name, text in REPORTS.items()},
    "cases": (cases, CASES),
}


def content(read):
    return read.format, [{**dataclasses.asdict(record), "line": 0} for record in read.all]


@pytest.mark.parametrize("name", FILES)
def test_the_result_is_that_of_the_clean_file(name):
    read, text = FILES[name]
    ways = ANY_FILE | (TABLES_ONLY if name in (*TABLES, "cases") else {})
    for way, save in ways.items():
        assert content(read(save(text))) == content(read(text)), way
