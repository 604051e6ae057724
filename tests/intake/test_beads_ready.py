"""The inbox agrees with `bd ready`, less the parents of unfinished work."""

from pathlib import Path

import pytest

from tests.intake.files import bead, counts, lines, offered, pool, reasons
from tracker.models import Issue

REPORTED = Path(__file__).with_name("reported")
CLOSED = {"status": "closed"}


@pytest.mark.parametrize(
    ("name", "right", "held", "left_out"),
    [
        ("deferred", ["Fix the basket total"], "sh-1 sh-2 sh-3 sh-5 sh-6", ""),
        ("blocked-parent", ["Create the orders table"], "sh-2 sh-2.1 sh-3 sh-3.1", ""),
        ("not-work", ["Fix the basket total"], "", "sh-a1 sh-a2 sh-m1 sh-t1 sh-w1"),
        ("open-epic", ["New address form", "New payment form"], "sh-1", ""),
    ],
)
def test_reported_files(alpha, name, right, held, left_out):
    file = (REPORTED / f"beads-{name}.jsonl").read_bytes()
    reply = pool(alpha, file)
    assert offered(alpha) == right and reply["warnings"] == []
    assert sorted(reasons(reply)) == held.split()
    assert sorted(reasons(reply, "left_out")) == left_out.split()
    assert Issue.objects.count() == reply["records"] - len(left_out.split())
    assert not counts(pool(alpha, file)).keys() & {"created", "updated"}


CASES = {
    "a gate": ([bead("g", issue_type="gate"), bead("a", "blocks g")], ""),
    "an opened gate": ([bead("g", issue_type="gate", **CLOSED), bead("a", "blocks g")], "a"),
    "a molecule": ([bead("m", issue_type="molecule"), bead("a", "parent-child m")], "a"),
    "an epic in progress": ([bead("e", status="in_progress"), bead("a", "parent-child e")], "a"),
    "a closed parent": (
        [bead("e", "blocks x", **CLOSED), bead("a", "parent-child e"), bead("x")],
        "ax",
    ),
    "closed children": ([bead("e"), bead("a", "parent-child e", **CLOSED)], "e"),
    "a pinned blocker": ([bead("p", status="pinned"), bead("a", "blocks p")], "a"),
    "pinned by its flag": ([bead("p", pinned=True)], ""),
    "a status of one's own": ([bead("a", status="triage"), bead("b", status="hooked")], ""),
    "deferred, date past": ([bead("a", status="deferred", defer_until="2020-01-01T00:00:00Z")], ""),
    "open, date past": ([bead("a", defer_until="2020-01-01T00:00:00Z")], "a"),
    "labels": ([bead("a", labels=["blocked", "wontfix", "template"])], "a"),
    "a template's steps": ([bead("a", "parent-child t"), bead("t", is_template=True)], ""),
    "a blocker that is no work": (
        [bead("m", issue_type="merge-request"), bead("a", "blocks m")],
        "",
    ),
    "conditional": ([bead("a"), bead("b", "conditional-blocks a")], "a"),
    "loose links": ([bead("a"), bead("b", "related a", "tracks a", "duplicates a")], "ab"),
    "all children": (
        [bead("w", "waits-for s"), bead("s"), bead("a", "parent-child s")],
        "a",
    ),
    "no children": ([bead("w", "waits-for s"), bead("s")], "sw"),
    "two parents": ([bead("p"), bead("q"), bead("a", "parent-child p", "parent-child q")], "a"),
    "blocked by its child": ([bead("e", "blocks a"), bead("a", "parent-child e")], "a"),
    "a deleted blocker": ([bead("t", status="tombstone"), bead("a", "blocks t")], "a"),
}


@pytest.mark.parametrize(("records", "right"), CASES.values(), ids=CASES)
def test_what_is_offered(alpha, records, right):
    reply = pool(alpha, lines(*records))
    assert (offered(alpha), reply["warnings"]) == (list(right), [])
    still_open = Issue.objects.filter(status="open").exclude(title__in=right)
    assert sorted(reasons(reply)) == sorted(issue.title for issue in still_open)


def test_waiting_for_any_child(alpha):
    waiter = bead("w", "waits-for s")
    waiter["dependencies"][0]["metadata"] = '{"gate":"any-children"}'
    family = [waiter, bead("s"), bead("a", "parent-child s")]
    pool(alpha, lines(*family, bead("b", "parent-child s")))
    assert offered(alpha) == ["a", "b"]
    pool(alpha, lines(*family, bead("b", "parent-child s", **CLOSED)))
    assert offered(alpha) == ["a", "w"]


@pytest.mark.on_both
def test_a_deferred_family_returns_at_its_date(alpha, clock):
    file = lines(bead("a", "parent-child e"), bead("e", defer_until="2030-03-05T09:00:00Z"))
    pool(alpha, file)
    assert alpha.get_task(task_id="bug:WEB-2")["task"]["available_at"].startswith("2030-03-05T09")
    clock.advance(hours=23)
    assert offered(alpha) == []
    clock.advance(hours=1)
    assert alpha.claim_next_task(session_id="s")["task"]["title"] == "a"
    assert alpha.get_issue(ref="WEB-2")["on_hold"] is None
    assert pool(alpha, file)["warnings"] == []


def test_a_persons_hold_outlasts_the_date_and_reaches_the_children(alpha, clock):
    epic = bead("e", status="in_progress")
    pool(alpha, lines(bead("d", defer_until="2030-03-05"), epic, bead("a", "parent-child e")))
    for ref in ("WEB-1", "WEB-2"):
        alpha.update_issue(ref=ref, on_hold="Ask legal")
    clock.advance(days=2)
    assert offered(alpha) == []


def test_closed_without_being_done_and_where_an_issue_came_from(alpha):
    records = [
        bead("a", "duplicates b", **CLOSED),
        bead("b", "discovered-from c"),
        bead("c", close_reason="Won't fix: too rare", **CLOSED),
        bead("d", "supersedes b", **CLOSED),
        bead("e", close_reason="Removed duplicate rows", **CLOSED),
    ]
    pool(alpha, lines(*records))
    found = alpha.list_issues(project="WEB")["items"]
    assert [each["status"] for each in found] == ["cancelled", "open", *["cancelled"] * 2, "done"]
    assert (found[0]["duplicate_of"], found[1]["discovered_from"]) == ("WEB-2", "WEB-3")
    pool(alpha, lines(bead("a")))
    assert alpha.get_issue(ref="WEB-1")["duplicate_of"] is None and offered(alpha) == ["a", "b"]


def test_what_turns_out_to_be_no_work_leaves_the_inbox(alpha):
    pool(alpha, lines(bead("a")))
    assert "template" in reasons(pool(alpha, lines(bead("a", is_template=True))))["a"]
    assert offered(alpha) == []
