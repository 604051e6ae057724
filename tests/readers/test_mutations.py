"""Whatever is done to a file, the outcome is a storable result or a clear refusal."""

import dataclasses
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intake.readers import TooLarge, UnreadableFile, limits, read_issues, read_report

from .reading import as_file, cases, issues, report
from .samples import BEADS, CASES, CTRF, GITHUB, ISSUE_FILES, REPORTS

FILES = [
    *(pytest.param(issues, text, id=name) for name, text in ISSUE_FILES.items()),
    *(pytest.param(report, text, id=name) for name, text in REPORTS.items()),
    pytest.param(cases, CASES, id="cases"),
]
SPLINTERS = st.binary(max_size=4) | st.sampled_from(
    [b'"', b",", b"\n", b"\r", b"\0", b"<", b"&#0;", b"]", b"{", b"\\ud800", b"\xff", b"9" * 30]
)
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 9, 9999]), SPLINTERS), max_size=4
)
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        -1,
        1e400,
        10**30,
        "",
        "\0\ud800",
        "x" * 3000,
        [],
        [None],
        [[{}]],
        {},
        {"name": []},
    ]
)
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def check(read, content):
    try:
        result = read(content)
    except UnreadableFile as refusal:
        said = [str(refusal)]
        assert str(refusal).endswith(".")
    else:
        said = [result.warnings, [dataclasses.asdict(record) for record in result.records]]
    text = json.dumps(said, ensure_ascii=False, default=str)
    assert b"\\u0000" not in text.replace("\\\\", "").encode()


@pytest.mark.parametrize(("read", "text"), FILES)
@seeded
@given(edits=EDITS)
@pytest.mark.slow
def test_damaged_bytes(read, text, edits):
    data = text.encode()
    for where, removed, added in edits:
        at = int(where * len(data))
        data = data[:at] + added + data[at + removed :]
    check(read, data)


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@pytest.mark.parametrize(
    ("read", "text"),
    [(issues, GITHUB), (issues, f"[{','.join(BEADS.splitlines())}]"), (report, CTRF)],
    ids=["github", "beads", "ctrf"],
)
@seeded
@given(data=st.data())
def test_values_of_the_wrong_type(read, text, data):
    document = json.loads(text)
    places = list(slots(document))
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), max_size=4)):
        holder, key = places[index]
        holder[key] = data.draw(ODD_VALUES)
    check(read, document)


@pytest.mark.parametrize(
    ("read", "start", "repeated", "end"),
    [
        (read_issues, "[", '{"number": 1, "title": "t", "body": "%s"},', '{"title": "t"}]'),
        (read_issues, "Title,Notes\n", "t,%s\n", ""),
        (
            read_report,
            '<testsuite><testcase name="t"><failure>',
            "%s",
            "</failure></testcase></testsuite>",
        ),
    ],
    ids=["json", "csv", "xml"],
)
def test_memory_does_not_grow_with_the_file(read, start, repeated, end):
    file = as_file(start + repeated % ("x" * 30_000) * 1000 + end)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read(file).records) > 0
        assert tracemalloc.get_traced_memory()[1] < 12_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("read", "content"),
    [
        (issues, "Title\n" + "t\n" * 11),
        (issues, "Title\n" + "t" * 2_000_000),
        (issues, '[{"title": [' + "[]," * 2_000_000),
        (report, "<testsuite>" + "<testcase/>" * 11 + "</testsuite>"),
        (report, '<testsuite name="' + "t" * 3_000_000),
    ],
    ids=range(5),
)
def test_limits(read, content, monkeypatch):
    monkeypatch.setattr(limits, "RECORDS", 10)
    monkeypatch.setattr(limits, "RECORD_CHARS", 1_500_000)
    with pytest.raises(TooLarge):
        read(content)
