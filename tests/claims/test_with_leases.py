"""An issue has one holder at a time, across leases and claims."""

import pytest

from tests.claims.reading import actions, drawn_state, read

TASK = "bug:WEB-1"

pytestmark = pytest.mark.usefixtures("issue")


@pytest.fixture
def both(alpha, issue):
    lease = alpha.claim_task(task_id=TASK, ttl_seconds=3600)["lease"]
    return lease, alpha.start_work(target=issue)


def test_a_claim_hides_the_task_and_refuses_other_holders_leases(alpha, beta):
    alpha.start_work(target="WEB-1")
    assert (beta.inbox(), beta.claim_next_task()["lease"]) == ([], None)
    [row] = beta.list_agent_inbox(include_held=True)["tasks"]
    assert (row["holder"]["kind"], row["claim_args"]) == ("claim", None)
    for other in (beta, alpha.session("s2")):
        assert other.refused("held").claim_task(task_id=TASK)["holder"]["agent"] == "alpha"
    assert alpha.claim_task(task_id=TASK)["lease"]["state"] == "held"


def test_a_lease_refuses_other_holders_claims_until_it_expires(clock, boss, alpha):
    lease = alpha.claim_task(task_id=TASK, ttl_seconds=3600)["lease"]
    clock.advance(hours=1, microseconds=-1)
    problem = boss.refused("held").start_work(target="WEB-1", take_over=True)
    assert problem["holder"]["expires_at"] == lease["expires_at"]
    clock.advance(microseconds=1)
    assert [a["state"] for a in boss.start_work(target="WEB-1")["attempts"]] == ["expired"]
    alpha.refused("lease_lost").update(lease, "heartbeat")


def test_a_claim_made_before_the_issue_is_pooled_holds_its_task(boss, alpha, beta):
    ref = boss.create_issue(project="WEB", title="Unassigned")["ref"]
    alpha.start_work(target=ref)
    boss.update_issue(ref=ref, assignee="any_agent")
    beta.refused("held").claim_task(task_id=f"bug:{ref}")


def test_starting_keeps_the_lease_and_each_outlasts_the_other(alpha, beta, both):
    lease, started = both
    alpha.work(started["claim"], "release")
    assert alpha.update(lease, "heartbeat")["lease"]["state"] == "held"
    assert beta.inbox() == []
    alpha.start_work(target="WEB-1")
    alpha.update(lease, "release")
    assert beta.inbox() == []


def test_resuming_moves_the_lease(alpha, both):
    lease, started = both
    restarted = alpha.session("s2")
    restarted.start_work(target="WEB-1", resume_token=started["resume_token"])
    assert restarted.update(lease, "heartbeat")["lease"]["session_id"] == "s2"
    alpha.refused("lease_lost").update(lease, "heartbeat")


def test_a_takeover_withdraws_the_lease(clock, alpha, sibling, both):
    clock.advance(minutes=15)
    sibling.start_work(target="WEB-1", take_over=True)
    assert alpha.refused("lease_withdrawn").update(both[0], "heartbeat")["cause"] == "taken_over"
    assert sibling.claim_task(task_id=TASK)["lease"]["generation"] == 2


@pytest.mark.parametrize("keep_open", [False, True])
def test_a_merge_completes_the_lease(alpha, beta, both, keep_open):
    lease, started = both
    alpha.work(started["claim"], "merged", commit="abc1234", keep_open=keep_open)
    assert alpha.update(lease, "complete")["lease"]["state"] == "completed"
    assert actions("lease.") == ["granted", "completed"]
    assert beta.inbox() == ([TASK] if keep_open else [])


def test_tasks_in_a_claimed_project_stay_free_and_name_its_holder(alpha, beta):
    alpha.start_work(target="WEB")
    [row] = beta.list_agent_inbox()["tasks"]
    assert row["project_holder"]["agent"] == "alpha"
    assert beta.claim_next_task()["task"]["project_holder"]["agent"] == "alpha"
    beta.start_work(target="WEB-1")


@pytest.mark.parametrize("ending", ["stopped", "abandoned"])
def test_the_issue_returns_with_its_age_and_the_branch(clock, alpha, beta, ending):
    clock.advance(days=3)
    claim = alpha.start_work(target="WEB-1", branch="fix/one")["claim"]
    if ending == "stopped":
        alpha.work(claim, "release")
    clock.advance(days=2)
    granted = beta.claim_next_task()
    assert {part["part"]: part["points"] for part in granted["task"]["explain"]}["age"] == 5
    assert [(a["state"], a["branch"]) for a in granted["task"]["attempts"]] == [(ending, "fix/one")]
    assert (drawn_state(beta, "WEB-1"), read(beta, claim)["end_reason"]) == (None, ending)

    beta.update(granted["lease"], "release")
    alpha.refused("claim_lost").work(claim, "merged", commit="abc1234")


def test_a_claim_made_during_review_is_among_the_attempts(alpha, beta):
    alpha.update_issue(ref="WEB-1", status="in_review")
    alpha.work(alpha.start_work(target="WEB-1")["claim"], "release", note="Polished it")
    (attempt,) = beta.get_task(task_id="bug:WEB-1")["task"]["attempts"]
    assert attempt["note"] == "Polished it"
