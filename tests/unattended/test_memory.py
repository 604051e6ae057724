"""Only a manager makes a task forget that it is parked, cooling down or snoozed."""

from datetime import timedelta

import pytest

from hosting import verify
from operations.fields import stamp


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
