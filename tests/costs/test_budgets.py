from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.costs.conftest import report
from tests.support.factories import make_api
from tests.support.races import staged, together
from tests.unattended.test_waiting import wait  # noqa: F401

MIDNIGHT = "2030-03-05T00:00:00Z"
SCOPES = ["workspace", "project", "agent"]


def set_budget(api, scope, **budget):
    if scope == "workspace":
        return api.update_settings(**budget)
    if scope == "project":
        return api.update_project(project="WEB", **budget)
    return api.update_agent(name="alpha", **budget)


def told(boss):
    return [entry["details"] for entry in boss.list_log(action="budget.exceeded")["items"]]


@pytest.mark.on_both
@pytest.mark.parametrize("scope", SCOPES)
def test_a_spent_budget_stops_new_grants_until_the_day_turns(clock, boss, alpha, lease, scope):
    assert set_budget(boss, scope, daily_budget_usd=0.3)["daily_budget_usd"] == 0.3
    second, third = boss.pool_issue(), boss.pool_issue()
    report(alpha, lease, cost_usd=0.1)
    other = alpha.claim_task(task_id=second)["lease"]
    report(alpha, other, cost_usd=0.2)
    refused = alpha.refused("over_budget")
    for problem in [
        refused.claim_task(task_id=third),
        refused.claim_next_task(),
        refused.claim_next_task(project="WEB"),
        refused.start_work(target="WEB-3"),
        refused.start_work(target="WEB"),
    ]:
        assert (problem["status"], problem["available_at"]) == (409, MIDNIGHT)
        assert problem["cause"] == scope
    report(alpha, other, cost_usd=5)
    reason = "It has spent $0.30 of $0.30."
    assert told(boss) == [{"scope": scope, "reason": reason, "available_at": MIDNIGHT}]
    clock.advance(hours=15, seconds=-1)
    refused.claim_task(task_id=third)
    clock.advance(seconds=1)
    report(alpha, alpha.claim_task(task_id=third)["lease"], cost_usd=1)
    assert len(told(boss)) == 2


def test_all_three_kinds_of_token_count_and_only_for_their_agent(boss, alpha, beta, lease):
    boss.update_agent(name="alpha", daily_budget_tokens=100, daily_budget_usd=1)
    report(alpha, lease, input_tokens=33, cached_tokens=33, output_tokens=33)
    assert alpha.claim_next_task()["lease"] is None
    report(alpha, lease, output_tokens=34)
    assert "100 of 100 tokens" in alpha.refused("over_budget").claim_next_task()["detail"]
    assert beta.claim_task(task_id=boss.pool_issue())


def test_held_work_carries_on_and_a_takeover_is_new_work(clock, boss, alpha):
    leased, claimed = boss.pool_issue(), boss.pool_issue()
    grant = alpha.claim_next_task(request_id="r")
    start = alpha.start_work(target="WEB-2")
    boss.update_settings(daily_budget_usd=0)
    assert alpha.claim_next_task(request_id="r") == grant
    assert alpha.claim_task(task_id=leased)["already_yours"]
    assert alpha.start_work(target="WEB-2")["already_yours"]
    alpha.work(alpha.start_work(target="WEB-1")["claim"], "update", note="The same work")
    assert alpha.claim_task(task_id=claimed)["lease"]
    clock.advance(days=1)
    boss.refused("over_budget").start_work(target="WEB-2", take_over=True)
    assert alpha.session("s2").start_work(target="WEB-2", resume_token=start["resume_token"])
    alpha.update(alpha.claim_task(task_id=leased, resume_generation=1)["lease"], "complete")


@pytest.mark.on_both
def test_claim_next_passes_over_a_spent_project(boss, alpha):
    boss.create_project(key="API", name="API", daily_budget_tokens=0)
    assert alpha.claim_next_task()["lease"] is None
    boss.pool_issue("API", priority="critical", labels=["db"])
    in_budget = boss.pool_issue(priority="low")
    assert alpha.claim_next_task()["lease"]["task_id"] == in_budget
    assert alpha.claim_next_task(label="ui")["lease"] is None
    assert alpha.claim_next_task(project="WEB")["lease"] is None
    for filters in ({}, {"label": "db"}):
        assert "API" in alpha.refused("over_budget").claim_next_task(**filters)["detail"]


@pytest.mark.parametrize("scope", SCOPES)
def test_a_change_applies_at_once_and_is_logged(boss, alpha, lease, scope):
    report(alpha, lease, cost_usd=2)
    boss.pool_issue()
    for still_spent in (1, 0, 2):
        set_budget(boss, scope, daily_budget_usd=still_spent)
        alpha.refused("over_budget").claim_next_task()
    assert len(told(boss)) == 1
    set_budget(boss, scope, daily_budget_usd=2.5)
    change = boss.list_log(limit=1)["items"][0]["details"]
    assert change == {"setting": "daily_budget_usd", "old": 2, "new": 2.5}
    assert alpha.claim_next_task()["lease"]
    report(alpha, lease, cost_usd=3)
    assert len(told(boss)) == 2
    assert set_budget(boss, scope, daily_budget_usd=None)["daily_budget_usd"] is None
    assert alpha.claim_next_task()["lease"] is None


@pytest.mark.parametrize("scope", SCOPES)
def test_only_a_manager_sets_a_budget_and_only_to_a_sane_number(boss, alpha, scope):
    for api in (alpha, make_api("manage", member=alpha.agent.member)):
        set_budget(api.refused("forbidden"), scope, daily_budget_usd=5)
    for bad in (-1, "nan", True, 1e30):
        set_budget(boss.refused("invalid"), scope, daily_budget_usd=bad)
        set_budget(boss.refused("invalid"), scope, daily_budget_tokens=bad)


def test_a_grant_looks_for_no_budget_while_none_is_spent(boss, alpha, lease):
    boss.update_settings(daily_budget_usd=5)
    report(alpha, lease, cost_usd=1)
    boss.create_project(key="API", name="API", daily_budget_usd=0)
    boss.delete_project(project="API")
    boss.pool_issue()
    with CaptureQueriesContext(connection) as queries:
        assert alpha.claim_next_task()["lease"]
    assert not [query for query in queries if 'FROM "costs_' in query["sql"]]


def test_two_reports_at_once_cannot_pass_a_budget_unseen(
    transactional_db, boss, alpha, beta, lease
):
    other = beta.claim_task(task_id=boss.pool_issue())["lease"]
    boss.update_settings(daily_budget_usd=1)
    staged(partial(report, alpha, lease, cost_usd=0.6), partial(report, beta, other, cost_usd=0.6))
    assert len(told(boss)) == 1
    together([partial(report, alpha, lease, cost_usd=cost) for cost in (3, 1, 4, 4, 2)])
    assert boss.get_costs()["totals"]["cost_usd"] == 4.6
    assert len(told(boss)) == 1


@pytest.mark.parametrize("scope", SCOPES)
def test_a_waiter_wakes_when_the_budget_is_raised(wait, boss, alpha, scope):  # noqa: F811
    set_budget(boss, scope, daily_budget_usd=0)
    task_id = boss.pool_issue()
    assert wait(alpha, wait_seconds=0.1).reply()["code"] == "over_budget"
    call = wait(alpha)
    assert not call.is_answered()
    set_budget(boss, scope, daily_budget_usd=1)
    assert call.task() == task_id


def test_a_waiter_over_its_budget_keeps_no_task_from_the_next(wait, boss, alpha, beta):  # noqa: F811
    boss.update_agent(name="alpha", daily_budget_tokens=0)
    boss.create_project(key="API", name="API", daily_budget_usd=0)
    for _ in range(3):
        boss.pool_issue("API", priority="critical")
    first, second = wait(alpha), wait(beta)
    assert boss.pool_issue() == second.task()
    assert not first.is_answered()
