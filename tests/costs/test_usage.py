import json
from datetime import date
from decimal import Decimal

import pytest

from holds.costs.models import Spending, Usage
from tests.agent.conftest import laptop, machine  # noqa: F401
from tests.costs.conftest import quoted, report

UNKNOWN = dict.fromkeys(["cost_usd", "input_tokens", "cached_tokens", "output_tokens", "model"])


def ledger():
    return list(Spending.objects.order_by("pk").values_list("day", "cost_usd", "output_tokens"))


@pytest.mark.on_both
def test_totals_neither_add_up_nor_go_back(alpha, lease):
    assert report(alpha, lease) == UNKNOWN
    assert report(alpha, lease, input_tokens=0) == UNKNOWN | {"input_tokens": 0}
    later = {"cost_usd": 0.1 + 0.2, "output_tokens": 30, "model": "large"}
    report(alpha, lease, **later)
    report(alpha, lease, **later)
    usage = report(alpha, lease, cost_usd=0.1, output_tokens=10, model="small")
    assert usage == UNKNOWN | later | {"cost_usd": 0.3, "input_tokens": 0}
    assert ledger() == [(date(2030, 3, 4), Decimal("0.3"), 30)]


def test_spending_lands_on_the_day_of_its_report(clock, alpha, lease):
    report(alpha, lease, cost_usd=1.1, output_tokens=5)
    clock.advance(hours=15)
    report(alpha, lease, cost_usd=3.3, output_tokens=5)
    assert ledger() == [
        (date(2030, 3, 4), Decimal("1.1"), 5),
        (date(2030, 3, 5), Decimal("2.2"), None),
    ]


def test_only_its_holder_reports_even_after_another_took_the_task(boss, alpha, beta, lease):
    alpha.update(lease, "release")
    second = beta.claim_task(task_id=lease["task_id"])["lease"]
    for api, theirs in [(beta, lease), (alpha.session("s2"), lease), (alpha, second)]:
        api.refused("lease_lost").report_usage(**quoted(theirs), cost_usd=9)
    alpha.refused("lease_lost").report_usage(task_id=lease["task_id"], generation=7, cost_usd=9)
    alpha.refused("not_found").report_usage(task_id="bug:WEB-9", generation=1, cost_usd=9)
    assert report(alpha, lease, cost_usd=1)["cost_usd"] == 1
    boss.delete_issue(ref="WEB-1")
    assert report(alpha, lease, cost_usd=2)["cost_usd"] == 2
    assert Usage.objects.get().cost_usd == 2


def test_a_resumed_lease_is_one_attempt(clock, alpha, lease):
    report(alpha, lease, cost_usd=1)
    clock.advance(hours=1)
    resumed = alpha.claim_task(task_id=lease["task_id"], resume_generation=1)["lease"]
    report(alpha, resumed, cost_usd=2)
    assert report(alpha, lease, cost_usd=1.5)["cost_usd"] == 2
    assert [cost for _, cost, _ in ledger()] == [2]


def test_a_claim_reports_too_and_that_is_no_activity(clock, alpha, beta):
    claim = alpha.start_work(target="WEB")["claim"]
    named = {"claim_id": claim["claim_id"]}
    clock.advance(minutes=5)
    alpha.report_claim_usage(**named, cost_usd=1)
    assert alpha.get_claim(**named)["claim"]["last_activity_at"] == claim["last_activity_at"]
    alpha.work(claim, "release")
    beta.refused("claim_lost").report_claim_usage(**named, cost_usd=9)
    assert alpha.report_claim_usage(**named, cost_usd=2)["usage"]["cost_usd"] == 2


def test_bad_numbers_are_refused(alpha, lease):
    bad = ["NaN", '"NaN"', "Infinity", "1e999", "-1", "-0.01", "true", '"lots"', "1e15", "9" * 400]
    start = json.dumps({"session_id": "s1", "generation": 1})[:-1]
    for name in ("cost_usd", "input_tokens"):
        for number in bad:
            body = f'{start}, "{name}": {number}}}'
            reply = alpha.raw("POST", "/api/v1/leases/bug:WEB-1/usage", body)
            assert reply.status_code == 400, (name, number)
    assert not Usage.objects.exists()


def test_the_command_fills_in_the_holder_also_after_the_end(laptop, boss):  # noqa: F811
    task_id, _ = boss.pool_issue(), boss.pool_issue()
    laptop.dibs("next"), laptop.dibs("release", task_id), laptop.dibs("claim", task_id)
    laptop.dibs("call", "append_log", f"task_id={task_id}", "offset=0", "text=Hello")
    laptop.dibs("complete", task_id)
    laptop.dibs("call", "report_usage", f"task_id={task_id}", "cost_usd=0.5")
    claim_id = laptop.json("start", "WEB-2")["claim"]["claim_id"]
    laptop.dibs("call", "report_claim_usage", f"claim_id={claim_id}", "cost_usd=0.25")
    costs = [(each["generation"], each["cost_usd"]) for each in boss.get_costs()["attempts"]]
    assert costs == [(2, 0.5), (None, 0.25), (1, None)]
    assert boss.get_task_log(task_id=task_id, generation=2)["text"] == "Hello"
