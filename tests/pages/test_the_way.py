"""From ready to landed, as the board, the digest and the webhooks tell it."""

from ipaddress import ip_network

import pytest

from operations.fields import stamp
from tests.pages.looking import text_of
from workspaces.webhooks.models import Delivery


@pytest.fixture
def take(clock, boss, alpha, beta):
    """Takes an issue up to and including a step. Building costs $1, and a review $0.25."""
    boss.update_project(project="WEB", agent_review=True)

    def lease(api, task_id, cost_usd=None):
        quoted = {"generation": api.claim_task(task_id=task_id)["lease"]["generation"]}
        if cost_usd:
            api.report_usage(task_id=task_id, **quoted, cost_usd=cost_usd, output_tokens=10)
        return quoted

    def steps(ref):
        yield "ready"
        quoted = lease(alpha, f"bug:{ref}", 1)
        yield "building"
        work = {"branch": "fix", "commit": "a" * 40}
        alpha.update_task_lease(task_id=f"bug:{ref}", action="complete", **quoted, **work)
        yield "in review"
        quoted = lease(beta, f"review:{ref}", 0.25)
        yield "reviewing"
        beta.review_issue(ref=ref, verdict="approve", **quoted)
        yield "approved"
        quoted = lease(beta, f"merge:{ref}")
        yield "landing"
        beta.confirm_merge(ref=ref, commit="b" * 40, **quoted)
        yield "landed"

    def take(to, task_id=None):
        ref = (task_id or boss.pool_issue()).removeprefix("bug:")
        assert to in steps(ref)
        return ref

    return take


def test_the_board_counts_each_issue_at_one_step(clock, ana, alpha, take):
    take("landed")
    clock.advance(hours=25)
    for step in ("ready", "in review", "reviewing", "approved", "landing", "landed"):
        take(step)
    alpha.start_work(target=take("building"))
    board = text_of(ana.get("/board"))
    assert (
        "0 waiting for you Happening now 1 ready in the inbox 1 building 1 leased, 1 claimed "
        "2 in review 1 with a reviewer 2 approved 1 landing now "
        "Last 24 hours 1 landed 8 done 0 failed $7.00 spent"
    ) in board
    assert "WEB-4 A fault Reviewing" in board and "WEB-6 A fault Landing" in board
    ended = board.partition("Just ended")[2].partition("In progress")[0]
    assert ended.count("WEB-7") == 1 and "Landed" in ended and "Approved" in ended


@pytest.mark.on_both
def test_the_digest_says_what_landed_what_it_cost_and_what_needs_a_person(
    clock, ana, boss, beta, take
):
    take("landed")
    clock.advance(hours=25)
    landed, _, _ = take("landed"), take("in review"), take("approved")
    for problem in ("conflict", "default_branch_red"):
        task_id = f"merge:{take('landing')}"
        beta.report_landing(task_id=task_id, generation=1, problem=problem, note="In cart.py")
    digest = boss.get_digest()
    (row,) = digest["landed"]
    assert (row["ref"], row["commit"], row["cost_usd"]) == (landed, "b" * 40, 1.25)
    known = {"attempts_without_cost": 0, "attempts_without_tokens": 0}
    assert digest["landed_cost"] == {"cost_usd": 1.25, "tokens": 20, "attempts": 2, **known}
    assert digest["cost"] == {"cost_usd": 6, "tokens": 90, "attempts": 9, **known}
    assert digest["totals"] == {"done": 9, "failed": 1, "expired": 0, "waiting": 1}
    assert [(row["target"], row["kind"]) for row in digest["waiting"]] == [
        ("WEB", "default_branch_red")
    ]
    assert boss.get_digest(until=stamp(clock.now))["landed_count"] == 0
    costs = boss.get_costs(issue=landed)
    assert (costs["cost_per_finished_issue_usd"], costs["issues"][0]["cost_usd"]) == (1.25, 1.25)
    page = text_of(ana.get("/digest"))
    assert "1 landed" in page and "$6.00 spent" in page and "approved by beta $1.25" in page


def test_each_step_is_a_webhook_event(settings, boss, take):
    blocker, waiting = boss.pool_issue(), boss.pool_issue(blocked_by=["WEB-1"])
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    boss.create_webhook(url="http://127.0.0.1:1/never-called")
    take("landed", blocker)
    sent = list(Delivery.objects.order_by("pk").values_list("event", "entry__target"))
    assert sent[0] == ("lease.granted", blocker)
    assert {each for each in sent if each[0].startswith("issue.")} == {
        *((f"issue.{step}", "WEB-1") for step in ("in_review", "approved", "landed")),
        ("issue.ready", waiting.removeprefix("bug:")),
    }
