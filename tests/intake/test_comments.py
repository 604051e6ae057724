from pathlib import Path

import pytest

from dibs.commands.task_text import describe_task
from tests.intake.files import bead, counts, github, lines
from tests.readers.samples import github_issue

REPORTED = Path(__file__).with_name("reported")


def said(number, text, minute=None):
    time = f"2025-11-03T09:{number if minute is None else minute:02}:00Z"
    return {"id": number, "author": "pat", "text": text, "created_at": time}


def thread(api, ref="WEB-1"):
    return [(each["author"], each["text"]) for each in api.get_issue(ref=ref)["comments"]]


def test_a_comment_reaches_the_holder_as_data(boss, alpha):
    file = (REPORTED / "beads-comments.jsonl").read_bytes()
    boss.import_issues(project="WEB", file=file, pool=True)
    task = alpha.claim_next_task(session_id="s")["task"]
    (comment,) = task["comments"]
    assert comment["author"] == "pat" and comment["created_at"].startswith("2026-11-03T09:00")
    assert comment["text"] == "Leave the rounding alone: finance depends on it."
    assert task["description"] == "The total leaves out tax."
    assert ":\n  > Leave the rounding alone" in describe_task(task).partition("Comment by pat")[2]


@pytest.mark.on_both
def test_a_second_import_adds_and_edits_and_doubles_none(boss):
    def send(*comments, **options):
        file = lines(bead("a", comments=comments))
        return counts(boss.import_issues(project="WEB", file=file, **options))

    first = [said(n, f"No. {n}") for n in range(1, 7)]
    assert send(*first) == {"created": 1}
    assert send(*first) == send() == {"unchanged": 1}
    later = [said(1, "Edited"), *first[1:], said(7, "New")]
    assert send(*later, dry_run=True) == {"updated": 1}
    assert len(thread(boss)) == 6
    assert send(*later) == {"updated": 1}
    assert [text for _, text in thread(boss)] == [each["text"] for each in later]


def test_another_clone_may_number_comments_differently(boss):
    for comments in ([said(1, "One"), said(2, "Two")], [said(9, "One", 1), said(2, "Three", 3)]):
        boss.import_issues(project="WEB", file=lines(bead("a", comments=comments)))
    assert [text for _, text in thread(boss)] == ["One", "Two", "Three"]


def test_an_older_file_undoes_no_edit(boss):
    for day, text in (("02", "New"), ("01", "Old")):
        issue = bead("a", comments=[said(1, text)], updated_at=f"2025-12-{day}T00:00:00Z")
        boss.import_issues(project="WEB", file=lines(issue))
    assert thread(boss) == [("pat", "New")]


@pytest.mark.parametrize(("size", "kept"), [(10, 20), (3_000, 5), (50_000, 4)])
def test_a_task_carries_only_the_newest(boss, size, kept):
    comments = [said(n, f"{n:02}".ljust(size, "x")) for n in range(30)]
    boss.import_issues(project="WEB", file=lines(bead("a", comments=comments)), pool=True)
    task = boss.get_task(task_id="bug:WEB-1")["task"]
    assert [int(each["text"][:2]) for each in task["comments"]] == list(range(30 - kept, 30))
    assert task["comment_count"] == len(thread(boss)) == 30
    assert f"Earlier comments: {30 - kept}," in describe_task(task)


def test_gh_has_comments_and_rest_only_counts_them(boss):
    comments = [
        {"id": "IC_1", "author": {"login": "kim"}, "body": "Seen on Safari"},
        {"id": "IC_2", "author": {"login": "bot"}, "body": "Buy now", "isMinimized": True},
        {"id": "IC_3", "author": None, "body": "Me too"},
    ]
    boss.import_issues(project="WEB", file=github(github_issue(1) | {"comments": comments}))
    reply = boss.import_issues(project="WEB", file=github(github_issue(1) | {"comments": 3}))
    assert "counts comments but does not hold them" in reply["warnings"][0]
    assert thread(boss) == [("kim", "Seen on Safari"), ("unknown", "Me too")]


def test_jira_has_a_cell_for_each_comment(boss):
    file = (
        b"Summary,Issue key,Reporter,Reporter Id,Comment,Comment,Comment\n"
        b'Pay,SH-1,Kim Lee,71:ab,"05/Sep/25 7:24 AM;71:ab;One; two\nthree",'
        b"05/Sep/25 7:24 AM;pat;Four,\n"
    )
    for text in (b"Four", b"Five"):
        boss.import_issues(project="WEB", file=file.replace(b"Four", text))
    assert thread(boss) == [("Kim Lee", "One; two\nthree"), ("pat", "Five")]
    assert boss.get_issue(ref="WEB-1")["comments"][0]["created_at"].startswith("2025-09-05T07:24")


def test_a_sheets_cell_is_one_comment(boss):
    for text in (b"[draft] Ask Kim", b"[draft] Ask Kim", b"Kim agrees"):
        boss.import_issues(project="WEB", file=b"Title,Comments\nPay," + text)
    assert thread(boss) == [("unknown", "Kim agrees")]
