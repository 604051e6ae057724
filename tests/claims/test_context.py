"""What a start says of its target, and a project that is reserved for its holder."""

from datetime import timedelta

import pytest

from claims import briefing
from operations.fields import stamp


def test_a_project_s_claim_has_its_brief_and_its_unfinished_issues(monkeypatch, boss, alpha, beta):
    boss.update_project(project="WEB", description="A shop")
    beta.claim_task(task_id=boss.pool_issue(title="Model", priority="low"))
    boss.pool_issue(title="Page", blocked_by=["WEB-1"], on_hold="Ask legal")
    boss.pool_issue(title="Part", parent="WEB-2", priority="high")
    boss.pool_issue(status="done")
    start = alpha.start_work(target="WEB")
    assert (start["brief"], start["issue_count"]) == ("A shop", 3)
    waits = {"status": "open", "blocked_by": ["WEB-1"], "on_hold": True}
    assert start["issues"] == [
        {"ref": "WEB-3", "title": "Part", "priority": "high", "parent": "WEB-2", **waits},
        {"ref": "WEB-2", "title": "Page", **waits},
        {"ref": "WEB-1", "title": "Model", "status": "open", "priority": "low", "held_by": "beta"},
    ]
    assert [each["ref"] for each in alpha.start_work(target="WEB-2")["issues"]] == ["WEB-3"]
    monkeypatch.setattr(briefing, "ISSUES_SHOWN", 2)
    again = alpha.start_work(target="WEB")
    assert (len(again["issues"]), again["issue_count"]) == (2, 3)


def test_an_issue_that_the_inbox_withholds_is_started_with_a_caution(clock, boss, alpha, beta):
    def start(task):
        return alpha.start_work(target=task.removeprefix("bug:"))

    assert "caution" not in start(boss.pool_issue())
    blocked = start(boss.pool_issue(blocked_by=["WEB-1"], on_hold="Ask legal"))
    assert (blocked["waits_for"], blocked["on_hold"]) == (["WEB-1"], "Ask legal")
    assert "on hold, and it waits" in blocked["caution"] and "legal" not in blocked["caution"]
    until, task = stamp(clock.now + timedelta(hours=1)), boss.pool_issue()
    boss.update_task(task_id=task, snoozed_until=until)
    snoozed = start(task)
    assert "snoozed" in snoozed["caution"] and snoozed["available_at"] == until
    task = boss.pool_issue()
    beta.update(beta.claim_task(task_id=task)["lease"], "release", question="Which?")
    parked = start(task)
    assert "parked" in parked["caution"]
    alpha.work(parked["claim"], "release")
    assert boss.inbox() == []


@pytest.mark.on_both
def test_a_reserved_project_s_tasks_are_for_its_holder_alone(boss, alpha, beta):
    boss.create_project(key="API", name="API")
    in_hand, claimed, task = boss.pool_issue(), boss.pool_issue(), boss.pool_issue(labels=["ui"])
    elsewhere = boss.pool_issue("API", priority="low")
    lease = beta.claim_task(task_id=in_hand)["lease"]
    beta.start_work(target="WEB-2")
    alpha.refused("invalid").start_work(target="WEB-3", reserve=True)
    start = alpha.start_work(target="WEB", reserve=True)

    for other in (beta, alpha.session("s2")):
        assert other.inbox(session_id=other.session_id) == [elsewhere]
        for only in ({"project": "WEB"}, {"label": "ui"}):
            assert other.claim_next_task(**only)["lease"] is None
        refused = other.refused("not_in_pool")
        for problem in (refused.claim_task(task_id=task), refused.start_work(target="WEB-3")):
            assert (problem["cause"], problem["holder"]["agent"]) == ("reserved", "alpha")
    assert task in beta.inbox(include_held=True)
    assert beta.get_task(task_id=task)["task"]["cause"] == "reserved"
    assert alpha.get_task(task_id=task)["task"]["in_inbox"]
    beta.update(lease, "complete")
    beta.claim_task(task_id=claimed)

    resumed = alpha.session("s2")
    assert resumed.start_work(target="WEB", resume_token=start["resume_token"])["claim"]["reserve"]
    alpha.refused("not_in_pool").claim_task(task_id=task)
    assert resumed.inbox() == [task, elsewhere]
    assert resumed.claim_next_task()["lease"]["task_id"] == task


def test_a_reservation_lasts_exactly_as_long_as_its_claim(clock, boss, alpha, beta, sibling):
    def asked_to_stop(claim):
        boss.request_release(claim_id=claim["claim_id"])
        clock.advance(seconds=59)
        assert beta.inbox() == []
        clock.advance(seconds=1)

    def taken_over(_):
        clock.advance(minutes=15)
        sibling.start_work(target="WEB", take_over=True)

    task = boss.pool_issue()
    for end in (
        lambda claim: alpha.work(claim, "release"),
        lambda _: alpha.start_work(target="WEB", reserve=False),
        lambda _: clock.advance(hours=48),
        asked_to_stop,
        taken_over,
    ):
        claim = alpha.start_work(target="WEB", reserve=True)["claim"]
        assert beta.inbox() == []
        end(claim)
        assert beta.inbox() == [task]


def test_a_reservation_leaves_reviews_and_merges_to_others(boss, alpha, beta):
    boss.update_project(project="WEB", agent_review=True)
    boss.pool_issue()
    alpha.start_work(target="WEB", reserve=True)
    alpha.update(alpha.claim_next_task()["lease"], "complete", commit="a" * 40)
    review = beta.claim_next_task(source="review")["lease"]
    beta.review_issue(ref="WEB-1", verdict="approve", generation=review["generation"])
    assert beta.claim_next_task(source="merge")["lease"]["task_id"] == "merge:WEB-1"
