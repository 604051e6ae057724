"""Only a manager makes a task forget that it is parked, cooling down or snoozed."""

from datetime import timedelta

import pytest

from hosting import verify
from operations.fields import stamp
from tests.unattended.reports import report


def ask(api, task_id):
    api.update(api.claim_task(task_id=task_id)["lease"], "release", question="Euros?")


def questions(boss):
    waiting = boss.get_digest()["waiting"]
    return [(item["target"], item["note"]) for item in waiting if item["kind"] == "question"]


@pytest.fixture
def case(clock, boss):
    return boss.create_case(project="WEB", title="Pay", automation="automated")["ref"]


@pytest.mark.parametrize("status", ["done", "cancelled", "in_review"])
def test_closing_and_reopening_drops_no_question(boss, alpha, beta, task, status):
    ask(alpha, task)
    beta.update_issue(ref="WEB-1", status=status)
    assert questions(boss) == []
    beta.update_issue(ref="WEB-1", status="open")
    assert (boss.inbox(), questions(boss)) == ([], [(task, "Euros?")])


def test_nor_a_cool_down_or_a_snooze(clock, boss, alpha, task):
    snoozed = boss.pool_issue()
    alpha.update(alpha.claim_task(task_id=task)["lease"], "release", failed=True)
    boss.update_task(task_id=snoozed, snoozed_until=stamp(clock.now + timedelta(hours=1)))
    for ref in ("WEB-1", "WEB-2"):
        for status in ("done", "open"):
            alpha.update_issue(ref=ref, status=status)
    assert boss.inbox() == []


@pytest.mark.parametrize("manager_does", ["done", "open"])
def test_work_that_a_manager_closes_or_reopens_starts_afresh(boss, alpha, task, manager_does):
    ask(alpha, task)
    for status in ("done", "open"):
        (boss if status == manager_does else alpha).update_issue(ref="WEB-1", status=status)
    assert boss.inbox() == [task]


def test_completed_work_starts_afresh(clock, boss, alpha, task):
    alpha.update(alpha.claim_task(task_id=task)["lease"], "release", failed=True)
    clock.advance(minutes=10)
    alpha.update(alpha.claim_task(task_id=task)["lease"], "complete")
    alpha.send_back_issue(ref="WEB-1", note="Not yet")
    assert boss.get_task(task_id=task)["task"]["failed_releases"] == 0


def test_a_question_follows_a_spec_gap_to_its_assignment_and_back(boss, alpha, beta, case):
    ask(alpha, "spec_gap:WEB-T1")
    for number in (1, 2):
        beta.assign_case(ref=case, assignee="any_agent", purpose="write_spec")
        assert (boss.inbox(), questions(boss)) == ([], [(f"assignment:WEB-A{number}", "Euros?")])
        beta.update_assignment(ref=f"WEB-A{number}", status="cancelled")
        assert (boss.inbox(), questions(boss)) == ([], [("spec_gap:WEB-T1", "Euros?")])
    beta.assign_case(ref=case, assignee="agent:beta", purpose="write_spec")
    assert beta.claim_next_task()["lease"] is None
    boss.requeue_task(task_id="assignment:WEB-A3", answer="Yes")
    assert beta.claim_next_task()["task"]["attempts"][-1]["answer"] == "Yes"
    assert list(verify.faults()) == []


def test_a_spec_that_is_set_and_cleared_drops_no_question(boss, alpha, beta, case):
    ask(alpha, "spec_gap:WEB-T1")
    beta.attach_spec(ref=case, spec="a.py")
    beta.update_case(ref=case, spec=None)
    assert questions(boss) == [("spec_gap:WEB-T1", "Euros?")]


def test_a_parked_run_is_asked_for_again_only_by_a_manager(boss, alpha, beta, case):
    beta.assign_case(ref=case, assignee="any_agent")
    ask(alpha, "assignment:WEB-A1")
    beta.refused("forbidden").assign_case(ref=case, assignee="agent:beta")
    beta.update_assignment(ref="WEB-A1", status="cancelled")
    beta.refused("forbidden").assign_case(ref=case, assignee="any_agent")
    boss.assign_case(ref=case, assignee="any_agent")
    assert boss.inbox(source="assignment") == ["assignment:WEB-A2"]


def test_a_run_that_has_its_result_is_over(boss, alpha, beta, case):
    beta.assign_case(ref=case, assignee="any_agent")
    ask(alpha, "assignment:WEB-A1")
    beta.record_test_result(ref=case, status="passed")
    beta.assign_case(ref=case, assignee="any_agent")
    assert boss.inbox(source="assignment") == ["assignment:WEB-A2"]


@pytest.mark.parametrize("setback", [{"question": "Euros?"}, {"failed": True}])
def test_a_setback_reaches_an_assignment_made_during_the_lease(boss, alpha, beta, case, setback):
    lease = alpha.claim_task(task_id="spec_gap:WEB-T1")["lease"]
    beta.assign_case(ref=case, assignee="any_agent", purpose="write_spec")
    alpha.update(lease, "release", **setback)
    assert beta.claim_next_task()["lease"] is None
    assert questions(boss) == [("assignment:WEB-A1", "Euros?")] * ("question" in setback)
    boss.requeue_task(task_id="assignment:WEB-A1", answer="Yes")
    assert beta.claim_next_task()["task"]["attempts"][-1]["answer"] == "Yes"


def test_a_question_parks_every_assignment_to_write_the_spec(boss, alpha, beta, case):
    for assignee in ("any_agent", "agent:beta"):
        beta.assign_case(ref=case, assignee=assignee, purpose="write_spec")
    ask(alpha, "assignment:WEB-A1")
    assert beta.claim_next_task()["lease"] is None


def test_an_earlier_run_is_not_reopened_in_place_of_a_parked_one(clock, boss, alpha, beta, case):
    beta.assign_case(ref=case, assignee="any_agent")
    beta.record_test_result(ref=case, status="passed")
    beta.assign_case(ref=case, assignee="any_agent")
    ask(alpha, "assignment:WEB-A2")
    beta.update_assignment(ref="WEB-A2", status="cancelled")
    beta.refused("forbidden").update_assignment(ref="WEB-A1", status="open")
    beta.update_assignment(ref="WEB-A2", status="open")
    assert questions(boss) == [("assignment:WEB-A2", "Euros?")]


@pytest.mark.parametrize("kept_back", ["snoozed", "cooling"])
def test_a_group_that_shrinks_keeps_its_wait(clock, boss, alpha, beta, kept_back):
    group = "failure_triage:WEB-G1"
    beta.upload_report(project="WEB", file=report(range(5)))
    if kept_back == "snoozed":
        boss.update_task(task_id=group, snoozed_until=stamp(clock.now + timedelta(minutes=10)))
    else:
        alpha.update(alpha.claim_task(task_id=group)["lease"], "release", failed=True)
    beta.triage_failure(ref="WEB-T1", failure_kind="flaky")
    assert boss.inbox() == []
    clock.advance(minutes=10)
    assert len(beta.claim_next_task()["task"]["cases"]) == 4
