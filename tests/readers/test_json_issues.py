import json
from datetime import UTC, datetime

import pytest

from intake.readers import UnreadableFile, json_records

from .reading import issues
from .samples import BEADS, CTRF, GITHUB, JUNIT, github_issue

A, B = json.dumps(github_issue(1)), json.dumps(github_issue(2))


def test_rest_export():
    read = issues(GITHUB)
    assert (read.format, len(read.all), read.warnings) == ("github", 3, [])
    assert [record.key for record in read.records] == ["acme/shop#1", "acme/shop#3"]
    assert read.values("status") == ["open", "cancelled"]
    assert read.values("priority") == ["high", ""]
    assert read.values("description") == ["Twice", ""]


def test_gh_output_says_nothing_of_fields_that_were_not_asked_for():
    (record,) = issues([{"number": 7, "title": "Few"}]).records
    assert (record.key, record.fields) == ("#7", {"title": "Few"})


def test_gh_output_in_full():
    item = {
        "number": 7,
        "title": "All",
        "url": "https://ghe.example/Acme/Shop/issues/7",
        "state": "CLOSED",
        "assignees": [{"login": "kim"}],
        "closedAt": "2025-01-02T00:00:00Z",
    }
    pull = {"number": 8, "title": "Fix", "url": "https://ghe.example/Acme/Shop/pull/8"}
    (record,) = issues([item, pull]).records
    assert (record.key, record.fields["status"], record.taken) == ("acme/shop#7", "done", True)


@pytest.mark.parametrize("chunk", [5, 1 << 20])
@pytest.mark.parametrize(
    "packing",
    [
        f"[{A}][{B}]",
        f"[[{A}],\n[{B}]]",
        f"{A}\n{B}\n",
        f'{{"total_count": 123456, "items": [{A}]}}{{"items": [{B}], "incomplete_results": false}}',
        f'[{{"items": [{A}]}}, {{"items": [{B}]}}]',
        f'{{"data": {{"repository": {{"issues": {{"nodes": [{A}, {B}]}}}}}}}}',
        json.dumps(github_issue(1), indent=1) + json.dumps(github_issue(2), indent=1),
    ],
)
def test_however_the_records_are_packed(packing, chunk, monkeypatch):
    monkeypatch.setattr(json_records, "_PIECE", chunk)
    assert issues(packing).values("title") == ["Issue 1", "Issue 2"]


def test_an_empty_list_is_an_empty_import():
    assert issues("[]\n").all == []


@pytest.mark.parametrize(
    ("labels", "priority"),
    [
        (["P0"], "critical"),
        (["prio:p1"], "high"),
        (["Priority: Medium"], "medium"),
        (["priority/critical-urgent"], "critical"),
        (["priority/important-soon"], "high"),
        (["P-low"], "low"),
        (["🔥 high priority"], "high"),
        ([":fire: Priority 2"], "medium"),
        (["priority:high:"], "high"),
        (["p3-minor"], "low"),
        (["urgent", "bug"], "critical"),
        (["P2", "P1"], "high"),
        (["severity: critical", "priority: low"], "low"),
        (["sev1"], "high"),
        (["s3", "major", "low-hanging-fruit", "needs-priority", "p2p", "high-dpi", "1"], ""),
    ],
)
def test_priority_labels(labels, priority):
    assert issues([github_issue(labels=labels)]).values("priority") == [priority]


def test_long_text_is_shortened_with_a_warning():
    read = issues([github_issue(title="t" * 1001, body="b\0" * 256_001)])
    assert [len(read.values(name)[0]) for name in ("title", "description")] == [1000, 256_000]
    assert len(read.warnings) == 2


def test_a_bad_record_is_skipped_with_its_line():
    read = issues(f'[\n{A},\n{{"number": 5, "title": null}},\n7\n]')
    assert len(read.records) == 1
    assert read.warnings == [
        "Line 3: Skipped, because it has no title.",
        'Line 4: Skipped, because "7" is not a record.',
    ]


def test_beads():
    read = issues(BEADS)
    assert read.format == "beads"
    assert read.values("priority") == ["critical", "low", "medium"]
    assert read.values("blocked_by") == [[], ["bd-a"], []]
    assert read.values("description")[1] == "## Notes\n\nSee logs"
    assert [record.deleted for record in read.records] == [False, False, True]
    assert read.records[0].created_at == datetime(2026, 3, 3, 8, 35, 56, 409954, UTC)


@pytest.mark.parametrize("bad", ["<<<<<<< HEAD", '{"id": "bd-x", "tit'])
def test_a_broken_line_is_skipped_even_if_it_is_the_first(bad):
    read = issues(f"{bad}\n{BEADS}")
    assert len(read.records) == 3
    assert read.warnings == ["Line 1: Skipped, because it is not valid JSON."]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (GITHUB[:-30], "cut off"),
        (f"[{A},", "cut off"),
        (BEADS[:-10], "Line 3.*cut off"),
        (f"[\n{A}\n{B}]", "Line 3.*expect ','"),
        (f"[{A}] gh: rate limit", "Line 1.*not valid JSON"),
        ('{"message": "Bad credentials"}', "error reply.*Bad credentials"),
        ('{"name": "a-package", "version": "1.0"}', "no title"),
        ("[" * 5000, "nested too deeply"),
        ('[{"title": ' + "[" * 100_000, "nested too deeply"),
        (CTRF, "test report"),
        (JUNIT, "test report"),
    ],
    ids=range(11),
)
def test_refusals(content, said):
    with pytest.raises(UnreadableFile, match=said):
        issues(content)


def test_a_list_with_fields_that_github_lacks_keeps_them():
    read = issues([{"number": 1, "title": "A", "body": "B", "priority": "high", "status": "done"}])
    assert read.records[0].fields == {
        "title": "A",
        "description": "B",
        "priority": "high",
        "status": "done",
    }


def test_a_hyphen_in_an_id_does_not_make_a_list_beads():
    read = issues([{"id": "BUG-1", "title": "A", "status": "open", "tags": ["x"], "body": "B"}])
    assert (read.format, read.values("labels"), read.values("description")) == (
        "json",
        [["x"]],
        ["B"],
    )


def test_an_error_between_two_pages_is_named():
    read = issues(f'[{A}]{{"message": "API rate limit exceeded", "documentation_url": "x"}}')
    assert len(read.records) == 1
    assert '"API rate limit exceeded", so the export may be incomplete' in read.warnings[0]


@pytest.mark.parametrize("piece", range(3, 16))
def test_half_an_emoji_spoils_nothing_around_it(piece, monkeypatch):
    monkeypatch.setattr(json_records, "_PIECE", piece)
    file = r'[{"title": "\ud83d\u00e9, \ud83d\ude00 \udc00 \\ud83d", "number": 1}]'
    assert issues(file).values("title") == ["\ufffdé, 😀 \ufffd \\ud83d"]
