from datetime import timedelta

import pytest

from claims.sweep import sweep
from inbox.digest import history
from inbox.models import PoolSample
from operations.fields import stamp
from tests.support.beat import run_upkeep
from tests.support.factories import make_api

NOTHING = {"done": 0, "failed": 0, "expired": 0, "waiting": 0}

pytestmark = pytest.mark.usefixtures("clock")


def listed(digest, outcome):
    return {(item["target"], item["kind"], item["agent"], item["note"]) for item in digest[outcome]}


def test_each_outcome_is_counted_for_its_agent_recorded_or_not(clock, boss, alpha, beta):
    began = clock.now

    def lease(api):
        return api.claim_task(task_id=boss.pool_issue())["lease"]

    def claim(api):
        return api.start_work(target=boss.pool_issue().removeprefix("bug:"))["claim"]

    alpha.update(lease(alpha), "complete", note="Fixed")
    alpha.update(lease(alpha), "release", failed=True, note="Stuck")
    alpha.update(lease(alpha), "release", question="Which?")
    alpha.update(lease(alpha), "release")
    lease(beta)
    claim(beta)
    clock.advance(hours=48)
    beta.work(claim(beta), "merged", commit="abc")
    beta.work(claim(beta), "complete")
    beta.work(claim(beta), "failure", note="Conflicts")
    boss.update_issue(ref=claim(beta)["target"], status="cancelled")
    alpha.work(alpha.start_work(target=lease(alpha)["task_id"][4:])["claim"], "merged", commit="d")
    boss.create_issue(project="WEB", title="By a person", status="in_review")

    digest = alpha.get_digest(since=stamp(began))
    assert digest["totals"] == {"done": 4, "failed": 2, "expired": 2, "waiting": 4}
    assert digest["agents"] == [
        {"agent": "alpha", "done": 2, "failed": 1, "expired": 0, "waiting": 2},
        {"agent": "beta", "done": 2, "failed": 1, "expired": 2, "waiting": 1},
    ]
    assert listed(digest, "done") == {
        ("bug:WEB-1", "completed", "alpha", "Fixed"),
        ("WEB-7", "merged", "beta", "abc"),
        ("WEB-8", "completed", "beta", None),
        ("bug:WEB-11", "completed", "alpha", None),
    }
    assert listed(digest, "failed") == {
        ("bug:WEB-2", "failed", "alpha", "Stuck"),
        ("WEB-9", "failed", "beta", "Conflicts"),
    }
    assert listed(digest, "expired") == {
        ("bug:WEB-5", "expired", "beta", None),
        ("WEB-6", "abandoned", "beta", None),
    }
    assert listed(digest, "waiting") == {
        ("bug:WEB-1", "in_review", "alpha", "Fixed"),
        ("bug:WEB-3", "question", "alpha", "Which?"),
        ("WEB-9", "recovery_required", "beta", "Conflicts"),
        ("bug:WEB-12", "in_review", None, None),
    }
    run_upkeep()
    sweep()
    assert alpha.get_digest(since=stamp(began)) == digest


def test_a_period_includes_its_start_and_not_its_end(clock, boss, alpha):
    times = []
    for _ in range(3):
        times.append(stamp(clock.now))
        alpha.update(alpha.claim_task(task_id=boss.pool_issue())["lease"], "complete")
        clock.advance(hours=10)
    middle = alpha.get_digest(since=times[1], until=times[2])
    assert [item["target"] for item in middle["done"]] == ["bug:WEB-2"]
    usual = alpha.get_digest(limit=1)
    assert usual["totals"] == NOTHING | {"done": 2, "waiting": 3}
    assert [item["target"] for item in usual["done"]] == ["bug:WEB-3"]
    assert "since" in alpha.refused("invalid").get_digest(since=times[2], until=times[1])["errors"]


def test_a_digest_keeps_to_its_project_and_workspace(boss, alpha):
    boss.create_project(key="API", name="The API")
    alpha.update(alpha.claim_task(task_id=boss.pool_issue())["lease"], "complete")
    boss.pool_issue()
    limited, stranger = make_api("read", "API"), make_api(member__workspace__slug="other")
    for digest in (boss.get_digest(project="api"), limited.get_digest(), stranger.get_digest()):
        assert (digest["totals"], digest["pool"][-1]["ready"]) == (NOTHING, 0)
    assert boss.get_digest(project="WEB")["pool"][-1]["ready"] == 1
    limited.refused("forbidden").get_digest(project="WEB")
    stranger.refused("not_found").get_digest(project="WEB")


def test_the_pool_is_shown_as_sampled_and_as_it_is_now(clock, boss, alpha):
    tasks = [boss.pool_issue() for _ in range(5)]
    boss.pool_issue(blocked_by=["WEB-1"])
    history.sample()
    clock.advance(minutes=5)
    alpha.claim_task(task_id=tasks[0])
    alpha.start_work(target="WEB-2")
    alpha.update(alpha.claim_task(task_id=tasks[2])["lease"], "release", question="Which?")
    alpha.update(alpha.claim_task(task_id=tasks[3])["lease"], "release", failed=True)
    alpha.update(alpha.claim_task(task_id=tasks[4])["lease"], "complete")
    points = [[point[part] for part in history.PARTS] for point in boss.get_digest()["pool"]]
    assert points == [[5, 0, 1, 0], [0, 2, 2, 1]]
    assert len(boss.get_digest(until=stamp(clock.now - timedelta(minutes=1)))["pool"]) == 1


def test_a_long_period_is_thinned_and_old_samples_become_hourly(clock, boss):
    began = clock.now
    times = [began + timedelta(minutes=5 * step) for step in range(1_200)]
    workspace = boss.agent.workspace
    PoolSample.objects.bulk_create(PoolSample(workspace=workspace, at=t, counts={}) for t in times)
    clock.advance(days=5)
    period = {"since": stamp(began), "until": stamp(times[-1])}
    assert [p["at"] for p in boss.get_digest(**period)["pool"]] == list(map(stamp, times[3::4]))
    clock.advance(days=30)
    history.sample()
    assert [p["at"] for p in boss.get_digest(**period)["pool"]] == list(map(stamp, times[::12]))
