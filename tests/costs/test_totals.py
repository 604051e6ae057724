import pytest

from dibs.amounts import dollars
from holds.costs.models import Spending
from hosting import verify
from tests.agent.conftest import laptop, machine  # noqa: F401
from tests.costs.conftest import report
from tests.support.factories import make_api


@pytest.fixture
def two_days(clock, boss, alpha, beta):
    """WEB-1 is finished for $0.70. WEB-2 is finished at an unknown cost. API-1 is open."""

    def attempt(api, task_id, action, **totals):
        lease = api.claim_task(task_id=task_id)["lease"]
        report(api, lease, **totals)
        api.update(lease, action)
        return lease

    boss.create_project(key="API", name="API")
    first, second, third = boss.pool_issue(), boss.pool_issue(), boss.pool_issue("API")
    late = attempt(alpha, first, "release", cost_usd=0.1, input_tokens=10, model="large")
    attempt(alpha, second, "release", cost_usd=2, output_tokens=1)
    clock.advance(days=1)
    report(alpha, late, cost_usd=0.3)
    attempt(beta, first, "complete", cost_usd=0.4, cached_tokens=5)
    attempt(beta, second, "complete")
    attempt(beta, third, "release", output_tokens=100)


def rows(reply, name, key):
    return [(row[key], row["cost_usd"], row["attempts_without_cost"]) for row in reply[name]]


@pytest.mark.on_both
def test_each_sum_is_exact_and_says_what_it_lacks(boss, two_days):
    costs = boss.get_costs()
    assert costs["totals"] == {
        "cost_usd": 2.7,
        "input_tokens": 10,
        "cached_tokens": 5,
        "output_tokens": 101,
        "tokens": 116,
        "attempts": 5,
        "attempts_without_cost": 2,
        "attempts_without_tokens": 1,
    }
    assert rows(costs, "days", "day") == [("2030-03-04", 2.1, 0), ("2030-03-05", 0.6, 2)]
    assert rows(costs, "agents", "agent") == [("alpha", 2.3, 0), ("beta", 0.4, 2)]
    assert rows(costs, "projects", "project") == [("WEB", 2.7, 1), ("API", None, 1)]
    assert rows(costs, "issues", "ref") == [("WEB-2", 2, 1), ("WEB-1", 0.7, 0), ("API-1", None, 1)]
    assert [(row["target"], row["generation"], row["cost_usd"]) for row in costs["attempts"]] == [
        *[("bug:WEB-2", 1, 2), ("bug:WEB-1", 2, 0.4), ("bug:WEB-1", 1, 0.3)],
        *[("bug:API-1", 1, None), ("bug:WEB-2", 2, None)],
    ]
    finished = ("finished_issues", "finished_issues_without_cost", "cost_per_finished_issue_usd")
    for reply in (costs, boss.get_costs(since="2030-03-05")):
        assert [reply[name] for name in finished] == [2, 1, 0.7]
    assert list(verify.faults()) == []
    Spending.objects.filter(cost_usd=2).update(cost_usd=3)
    assert ["does not add up" in fault for fault in verify.faults()] == [True]


def test_filters(clock, boss, two_days):
    def total(api=boss, **filters):
        return api.get_costs(**filters)["totals"]["cost_usd"]

    assert [total(until="2030-03-04"), total(agent="beta"), total(issue="web-1")] == [2.1, 0.4, 0.7]
    limited = make_api("read", "API")
    assert total(limited) is total(project="API") is None
    limited.refused("forbidden").get_costs(issue="WEB-1")
    boss.refused("invalid").get_costs(since="2030-03-06")
    boss.refused("invalid").get_costs(until="0001-01-01")
    clock.advance(days=29)
    assert (total(), total(issue="WEB-1")) == (0.6, 0.7)


def test_spending_outlives_its_issue_and_its_project(boss, two_days):
    before = boss.get_costs()
    boss.delete_issue(ref="WEB-1")
    boss.delete_project(project="WEB")
    after = boss.get_costs()
    assert all(after[name] == before[name] for name in ("totals", "issues", "projects"))


def test_an_attempt_shows_its_usage_to_the_next_holder(boss, two_days):
    attempts = boss.get_task(task_id="bug:WEB-2")["task"]["attempts"]
    assert [each["usage"] and each["usage"]["cost_usd"] for each in attempts] == [2, None]


def test_a_resumed_lease_is_no_second_attempt_of_unknown_cost(clock, boss, alpha, lease):
    clock.advance(hours=1)
    report(alpha, alpha.claim_task(task_id="bug:WEB-1", resume_generation=1)["lease"], cost_usd=0)
    assert rows(boss.get_costs(), "issues", "ref") == [("WEB-1", 0, 0)]


def test_amounts_in_words():
    amounts = [dollars(amount) for amount in (None, 0, 0.000123, 1234.5)]
    assert amounts == ["unknown", "$0.00", "$0.00012", "$1,234.50"]


def test_the_command(laptop, two_days):  # noqa: F811
    assert laptop.dibs("costs", "--since", "2d", "--by", "project").stdout.splitlines() == [
        "2030-03-04 to 2030-03-05 UTC, 5 attempts",
        "Cost: at least $2.70 (2 attempts reported none)",
        "Tokens: at least 116",
        "Per finished issue: $0.70 (known for 1 of 2)",
        "",
        "PROJECT  COST            TOKENS",
        "WEB      at least $2.70  at least 16",
        "API      unknown         100",
    ]
    assert "bug:WEB-1 #2 by beta" in laptop.dibs("costs", "--of", "beta").stdout
