"""A lease that a runner sees through, as the agent and the runner each meet it."""

import pytest

TOKEN = "only-the-runner-knows"
WORK = {"branch": "dibs/WEB-1", "commit": "a" * 40, "diffstat": "a.py | 1 +"}


@pytest.fixture
def lease(boss, alpha, clock):
    lease = alpha.claim_task(task_id=boss.pool_issue(), ttl_seconds=60)["lease"]
    alpha.supervise_lease(**quoted(lease), check_command="make test")
    return lease


def quoted(lease, token=TOKEN):
    return {"task_id": lease["task_id"], "generation": lease["generation"], "token": token}


def status(api):
    return api.get_issue(ref="WEB-1")["status"]


def attempts(api):
    return api.get_task(task_id="bug:WEB-1")["task"]["attempts"]


def test_the_agents_complete_waits_for_a_check_that_passes(lease, alpha, boss):
    reply = alpha.update(lease, "complete", note="Fixed the comma")
    assert reply["lease"]["state"] == "held" and "check passes" in reply["next"]
    assert status(boss) == "open"

    passed = {"check_passed": True, "check_output": "3 passed", "finished": True}
    assert alpha.record_attempt(**quoted(lease), **WORK, **passed)["asked"] == "complete"
    alpha.update(lease, "complete")
    (attempt,) = attempts(boss)
    assert status(boss) == "in_review" and attempt["note"] == "Fixed the comma"
    assert {name: attempt[name] for name in WORK} == WORK
    assert attempt["check"] == {"command": "make test", "passed": True, "output": "3 passed"}


@pytest.mark.parametrize("result", [{"check_passed": False}, {}])
def test_a_check_that_failed_or_never_ran_completes_nothing(lease, alpha, boss, result):
    alpha.record_attempt(**quoted(lease), **WORK, **result, finished=True)
    alpha.record_attempt(**quoted(lease), check_passed=True)
    alpha.refused("work_not_done").update_task_lease(
        task_id="bug:WEB-1", generation=1, action="complete"
    )
    assert status(boss) == "open"


def test_a_pass_is_of_one_commit(lease, alpha):
    alpha.record_attempt(**quoted(lease), **WORK, check_passed=True)
    alpha.record_attempt(**quoted(lease), commit="b" * 40, finished=True)
    alpha.refused("work_not_done").update_task_lease(
        task_id="bug:WEB-1", generation=1, action="complete"
    )


def test_the_agent_cannot_speak_for_its_runner(lease, alpha):
    guess = quoted(lease, "the-agent-made-this-up")
    alpha.refused("lease_lost").record_attempt(**guess, check_passed=True, finished=True)
    alpha.refused("lease_lost").supervise_lease(**guess)


@pytest.mark.parametrize("new", ["in_review", "done"])
@pytest.mark.parametrize("first", [{}, {"assignee": None}, {"status": "cancelled"}])
def test_the_agent_cannot_set_the_status_instead(lease, alpha, first, new):
    alpha.update_issue(ref="WEB-1", **first)
    alpha.refused("work_not_done").update_issue(ref="WEB-1", status=new)


@pytest.mark.parametrize(
    "ending",
    [{"action": "complete"}, {"action": "merged"}, {"action": "merged", "keep_open": True}],
)
def test_the_agent_cannot_finish_through_a_claim(lease, alpha, boss, ending):
    claim_id = alpha.start_work(target="WEB-1")["claim"]["claim_id"]
    commit = {"commit": "abc"} if ending["action"] == "merged" else {}
    alpha.refused("work_not_done").update_work(claim_id=claim_id, **ending, **commit)
    assert status(boss) == "open"


def test_someone_else_may_still_close_the_issue(lease, boss):
    assert boss.update_issue(ref="WEB-1", status="done")["status"] == "done"


def test_a_release_waits_for_the_work_to_be_saved_and_keeps_its_question(lease, alpha, boss):
    assert alpha.update(lease, "release", question="Which?")["lease"]["state"] == "held"
    assert alpha.record_attempt(**quoted(lease), **WORK, finished=True)["asked"] == "release"
    alpha.update(lease, "release")
    assert boss.get_task(task_id="bug:WEB-1")["task"]["cause"] == "parked"
    assert attempts(boss)[0]["question"] == "Which?"


def test_a_resumed_lease_still_awaits_its_check(lease, alpha, boss, clock):
    alpha.update(lease, "complete", note="Done")
    clock.advance(seconds=61)
    resumed = alpha.claim_task(task_id="bug:WEB-1", resume_generation=1)["lease"]
    assert resumed["note"] == "Done"
    assert alpha.record_attempt(**quoted(lease))["asked"] == "complete"
    assert alpha.update(resumed, "complete")["lease"]["state"] == "held"


def test_work_is_recorded_on_a_lease_that_was_lost(lease, alpha, beta, boss, clock):
    clock.advance(seconds=61)
    assert not alpha.record_attempt(**quoted(lease))["has_successor"]
    successor = beta.claim_task(task_id="bug:WEB-1")["lease"]
    assert alpha.record_attempt(**quoted(lease), **WORK, finished=True)["has_successor"]
    assert beta.update(successor, "complete")["lease"]["commit"] is None
    assert [attempt["commit"] for attempt in attempts(boss)] == [WORK["commit"], None]


def test_claiming_afresh_after_an_expiry_is_no_way_round_the_check(lease, alpha, clock):
    clock.advance(seconds=61)
    again = alpha.claim_task(task_id="bug:WEB-1")["lease"]
    assert alpha.update(again, "complete")["lease"]["state"] == "held"
    clock.advance(hours=1)
    stranger = alpha.session("another")
    fresh = stranger.claim_task(task_id="bug:WEB-1")["lease"]
    assert stranger.update(fresh, "complete")["lease"]["state"] == "completed"
