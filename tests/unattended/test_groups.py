"""One cause, one task."""

import pytest

from tests.support.races import staged
from tests.unattended.reports import OUTAGE, report

GROUP = "failure_triage:WEB-G1"

pytestmark = pytest.mark.usefixtures("clock")


def fail(api, numbers, error=OUTAGE, project="WEB", **query):
    api.upload_report(project=project, file=report(numbers, error), **query)


def rows(api):
    return {row["ref"]: row["count"] for row in api.list_agent_inbox(limit=100)["tasks"]}


def singles(*numbers):
    return {f"WEB-T{number}": 1 for number in numbers}


def triage(api, lease, **arguments):
    ref = lease["task_id"].partition(":")[2]
    verdict = {"failure_kind": "environment", "generation": lease["generation"]}
    return api.triage_failure(ref=ref, **verdict | arguments)


def test_the_fifth_case_with_one_error_makes_a_group(boss):
    fail(boss, range(4))
    assert rows(boss) == singles(1, 2, 3, 4)
    fail(boss, [4])
    assert rows(boss) == {"WEB-G1": 5}
    fail(boss, range(7))
    assert rows(boss) == {"WEB-G1": 7}
    problem = boss.refused("not_in_pool").claim_task(task_id="failure_triage:WEB-T1")
    assert (problem["cause"], problem["group"]) == ("grouped", GROUP)


@pytest.mark.parametrize(
    ("name", "on", "off"), [("pinned", True, False), ("snoozed_until", "2031-01-01T00:00Z", None)]
)
def test_a_steered_case_stays_out_of_the_group_until_that_is_lifted(boss, name, on, off):
    fail(boss, [0])
    boss.update_task(task_id="failure_triage:WEB-T1", **{name: on})
    fail(boss, range(1, 6))
    assert rows(boss)["WEB-G1"] == 5
    boss.update_task(task_id="failure_triage:WEB-T1", **{name: off})
    assert rows(boss) == {"WEB-G1": 6}


def test_panics_with_one_cause_group_although_each_names_its_test(boss):
    for number, name in enumerate("abcde"):
        fail(boss, [number], f"thread 'pays_{name}' panicked at src/db.rs:4:5: no database")
    assert rows(boss) == {"WEB-G1": 5}


def test_empty_errors_other_errors_and_other_projects_do_not_count(boss):
    boss.create_project(key="API", name="The API")
    fail(boss, range(4))
    fail(boss, [4], "Out of memory")
    fail(boss, range(5, 10), "")
    fail(boss, [0], project="API")
    assert rows(boss) == singles(*range(1, 11)) | {"API-T1": 1}


def test_triage_settles_the_whole_group(boss, alpha):
    fail(boss, range(6))
    granted = alpha.claim_next_task()
    assert granted["task"]["cases"] == list(singles(*range(1, 7)))
    assert triage(alpha, granted["lease"])["triaged"] == 6
    assert triage(alpha, granted["lease"])["already_done"]
    fail(boss, range(6), run="2")
    assert rows(boss) == {}


@pytest.mark.parametrize(("settled", "left"), [(1, {"WEB-G1": 5}), (2, singles(3, 4, 5, 6))])
def test_triage_of_some_leaves_the_rest(boss, alpha, settled, left):
    fail(boss, range(6))
    lease = alpha.claim_next_task()["lease"]
    triage(alpha.refused("invalid"), lease, cases=["WEB-T1", "WEB-T99"])
    triage(alpha, lease, cases=list(singles(1, 2))[:settled])
    assert rows(boss) == left


def test_a_leased_case_stays_out_until_it_is_released(boss, alpha):
    fail(boss, [0])
    lease = alpha.claim_next_task()["lease"]
    fail(boss, range(1, 6))
    assert rows(boss) == {"WEB-G1": 5}
    alpha.update(lease, "release")
    assert rows(boss) == {"WEB-G1": 6}


def test_a_held_groups_members_are_fixed(boss, alpha, beta):
    fail(boss, range(5))
    lease = alpha.claim_next_task()["lease"]
    fail(boss, [5])
    assert rows(boss) == singles(6)
    beta.refused("held").claim_task(task_id="failure_triage:WEB-T1")
    for ref in ("WEB-G1", "WEB-T1"):
        beta.refused("held").triage_failure(ref=ref, failure_kind="flaky")
    fail(boss, [0])
    assert triage(alpha, lease)["triaged"] == 5
    assert rows(boss) == singles(1, 6)


def test_a_second_group_joins_the_first_once_that_is_free(boss, alpha):
    fail(boss, range(5))
    lease = alpha.claim_next_task()["lease"]
    fail(boss, range(5, 10))
    assert rows(boss) == {"WEB-G2": 5}
    alpha.update(lease, "release")
    assert rows(boss) == {"WEB-G1": 10}


def test_a_case_that_fails_differently_leaves_the_group(boss):
    fail(boss, range(6))
    fail(boss, [0], "Out of memory")
    assert rows(boss) == {"WEB-G1": 5, "WEB-T1": 2}


def test_a_group_leaves_with_its_failures_after_fourteen_days(clock, boss):
    fail(boss, range(5))
    clock.advance(days=7)
    fail(boss, [0])
    clock.advance(days=7)
    assert rows(boss) == singles(1)


def test_a_parked_group_stays_parked_when_it_shrinks(boss, alpha):
    fail(boss, range(5))
    alpha.update(alpha.claim_next_task()["lease"], "release", question="Is the database up?")
    fail(boss, [0], "Out of memory")
    assert rows(boss) == {"WEB-T1": 2}
    boss.requeue_task(task_id=GROUP, answer="Yes")
    granted = alpha.session("s2").claim_task(task_id=GROUP)["task"]
    assert (granted["count"], granted["attempts"][0]["answer"]) == (4, "Yes")


def test_an_answered_case_is_served_with_its_answer_beside_the_group(boss, alpha, beta):
    fail(boss, [0])
    task = alpha.update(alpha.claim_next_task()["lease"], "release", question="Why?")["lease"]
    fail(boss, range(1, 6))
    boss.requeue_task(task_id=task["task_id"], answer="Because")
    assert beta.claim_task(task_id=task["task_id"])["task"]["attempts"][0]["answer"] == "Because"


def test_a_parked_group_is_not_requeued_by_a_merge(boss, alpha, beta):
    fail(boss, range(5))
    first = alpha.claim_next_task()["lease"]
    fail(boss, range(5, 10))
    beta.update(beta.claim_next_task()["lease"], "release", question="Is the database up?")
    alpha.update(first, "release")
    assert rows(boss) == {}
    boss.requeue_task(task_id="failure_triage:WEB-G2", answer="Yes")
    assert rows(boss) == {"WEB-G2": 10}


def test_a_group_follows_its_projects_pause(boss):
    fail(boss, range(5))
    boss.update_project(project="WEB", paused=True)
    assert rows(boss) == {}
    boss.update_project(project="WEB", paused=False)
    assert rows(boss) == {"WEB-G1": 5}


@pytest.mark.parametrize("claim_leads", [True, False])
def test_a_case_is_leased_or_grouped_and_never_both(transactional_db, boss, alpha, claim_leads):
    fail(boss, range(4))
    boss.create_case(project="WEB", title="The fifth")
    calls = [
        lambda: alpha.claim_task(task_id="failure_triage:WEB-T1"),
        lambda: boss.record_test_result(ref="WEB-T5", status="failed", message=OUTAGE.format(n=5)),
    ]
    staged(*calls[:: 1 if claim_leads else -1])
    assert len(boss.list_holds()["leases"]) == claim_leads
    either = [singles(2, 3, 4, 5), {"WEB-G1": 4}] if claim_leads else [{"WEB-G1": 5}]
    assert rows(boss) in either


def test_steering_a_member_is_refused_and_names_its_group(boss, alpha):
    fail(boss, range(5))
    member, refused = "failure_triage:WEB-T1", boss.refused("not_in_pool")
    assert refused.update_task(task_id=member, pinned=True)["group"] == GROUP
    refused.update_task(task_id=member, snoozed_until="2031-01-01T00:00:00Z")
    alpha.update(alpha.claim_next_task()["lease"], "release", question="Is the database up?")
    assert refused.requeue_task(task_id=member, answer="Yes")["group"] == GROUP
