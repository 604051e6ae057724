"""Cool-down, parking, questions and work sent back."""

from datetime import timedelta

import pytest

from operations.fields import stamp
from tests.support.factories import make_api
from tests.unattended.reports import report


def fail(api, task):
    api.update(api.claim_task(task_id=task)["lease"], "release", failed=True)


def park(clock, api, task):
    for _ in range(3):
        clock.advance(minutes=20)
        fail(api, task)


def alerts(boss):
    return [entry["target"] for entry in boss.list_log(action="task.parked")["items"]]


def test_a_failing_top_task_cools_down_doubling_and_then_parks(clock, boss, alpha, beta, task):
    top = boss.pool_issue(priority="critical")
    for minutes in (10, 20):
        fail(alpha, top)
        cooled_at = stamp(clock.now + timedelta(minutes=minutes))
        clock.advance(minutes=minutes, microseconds=-1)
        problem = beta.refused("not_in_pool").claim_task(task_id=top)
        assert (problem["cause"], problem["available_at"]) == ("cooling", cooled_at)
        assert beta.inbox() == [task]
        clock.advance(microseconds=1)
        assert beta.inbox() == [top, task]
    fail(alpha, top)
    clock.advance(days=30)
    problem = beta.refused("not_in_pool").claim_task(task_id=top)
    assert (problem["cause"], "available_at" in problem, alerts(boss)) == ("parked", False, [top])
    assert beta.claim_next_task()["lease"]["task_id"] == task


def test_a_repeated_failed_release_counts_once(alpha, task):
    lease = alpha.claim_next_task()["lease"]
    for _ in range(3):
        alpha.update(lease, "release", failed=True)
    assert alpha.get_task(task_id=task)["task"]["failed_releases"] == 1


def test_a_manager_requeues_and_the_count_starts_again(clock, boss, alpha, task):
    park(clock, alpha, task)
    lead = make_api("manage", member__user__username="lee")
    for api in (alpha, lead, make_api(member__role="owner")):
        api.refused("forbidden").requeue_task(task_id=task)
    boss.update_project(project="WEB", lead="lee")
    assert lead.requeue_task(task_id=task)["task"]["in_inbox"]
    fail(alpha, task)
    clock.advance(minutes=10)
    assert alpha.inbox() == [task]


def test_editing_reassigning_and_importing_again_leave_it_parked(clock, boss, alpha):
    boss.import_issues(project="WEB", file=b"ID,Title\nX-1,Hopeless\n", pool=True)
    park(clock, alpha, "bug:WEB-1")
    changed = b"ID,Title,Priority\nX-1,Hopeless still,High\n"
    assert boss.import_issues(project="WEB", file=changed, pool=True)["updated"] == 1
    for assignee in (None, "any_agent"):
        alpha.update_issue(ref="WEB-1", assignee=assignee, labels=["again"])
    clock.advance(days=3)
    assert (boss.inbox(), alerts(boss)) == ([], ["bug:WEB-1"])


@pytest.mark.parametrize("cases", [1, 5])
def test_uploading_the_report_again_leaves_it_parked_with_one_alert(clock, boss, alpha, cases):
    boss.upload_report(project="WEB", file=report(range(cases)))
    [task] = boss.inbox()
    park(clock, alpha, task)
    for run in ({}, {"run": "2"}):
        boss.upload_report(project="WEB", file=report(range(cases)), **run)
    clock.advance(days=1)
    assert (boss.inbox(), alerts(boss)) == ([], [task])


def test_a_limit_on_expiries_parks_without_waiting_for_a_job(clock, boss, alpha, beta, task):
    boss.update_settings(max_expiries=2)
    for _ in range(2):
        alpha.claim_task(task_id=task)
        clock.advance(minutes=15)
    assert beta.refused("not_in_pool").claim_task(task_id=task)["cause"] == "parked"
    assert (beta.claim_next_task()["lease"], alerts(boss)) == (None, [task])
    boss.requeue_task(task_id=task)
    assert beta.inbox() == [task]


def test_a_question_parks_until_it_is_answered(clock, boss, alpha, beta, task):
    alpha.update(alpha.claim_next_task()["lease"], "release", question="Euros or pounds?")
    clock.advance(days=1)
    assert (beta.inbox(), alerts(boss)) == ([], [task])
    assert "answer" in boss.refused("invalid").requeue_task(task_id=task, answer=" ")["errors"]
    boss.requeue_task(task_id=task, answer="Euros")
    [attempt] = beta.claim_next_task()["task"]["attempts"]
    assert (attempt["question"], attempt["answer"]) == ("Euros or pounds?", "Euros")


@pytest.mark.parametrize("arguments", [{"failed": True}, {"question": "Why?"}])
def test_failed_and_question_go_only_with_release(alpha, task, arguments):
    lease = alpha.claim_next_task()["lease"]
    assert alpha.refused("invalid").update(lease, "complete", **arguments)["errors"].keys() == {
        *arguments
    }


def test_a_bulk_requeue_is_all_or_nothing(clock, boss, alpha, task):
    asked = boss.pool_issue()
    park(clock, alpha, task)
    alpha.update(alpha.claim_next_task()["lease"], "release", question="Which?")
    boss.refused("invalid").requeue_tasks(task_ids=[task, asked])
    boss.refused("not_found").requeue_tasks(task_ids=[task, "bug:WEB-9"])
    assert boss.inbox() == []
    boss.requeue_tasks(task_ids=[task, asked], answer="The first")
    assert boss.inbox() == [task, asked]


def test_work_sent_back_carries_the_note_to_its_next_holder(boss, alpha, beta, task):
    boss.refused("conflict").send_back_issue(ref="WEB-1", note="Too soon")
    alpha.update(alpha.claim_next_task()["lease"], "complete")
    boss.send_back_issue(ref="WEB-1", note="Add a test")
    assert [a["answer"] for a in beta.claim_next_task()["task"]["attempts"]] == ["Add a test"]
