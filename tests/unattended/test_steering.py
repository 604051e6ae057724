"""Pin, snooze, pause and the cap."""

from datetime import timedelta

import pytest

from operations.fields import stamp
from tests.support.races import staged


def logged(boss, prefix):
    return [entry["action"] for entry in boss.list_log(action=prefix)["items"]][::-1]


@pytest.mark.parametrize("filters", [{}, {"label": "ui"}, {"project": "WEB"}])
def test_a_pinned_task_comes_first_with_its_own_score(clock, boss, alpha, filters):
    low, top = (boss.pool_issue(priority=p, labels=["ui"]) for p in ("low", "critical"))
    for _ in range(2):
        boss.update_task(task_id=low, pinned=True)
    boss.update_issue(ref="WEB-1", title="Edited")
    [row] = alpha.list_agent_inbox(limit=1, **filters)["tasks"]
    assert (row["task_id"], row["pinned"], row["score"]) == (low, True, 10)
    boss.update_task(task_id=low, pinned=False)
    assert alpha.claim_next_task(**filters)["lease"]["task_id"] == top
    assert logged(boss, "task.") == ["task.pinned", "task.unpinned"]


def test_a_snooze_ends_at_its_time_or_when_lifted(clock, boss, alpha, task):
    until = stamp(clock.now + timedelta(hours=2))
    boss.refused("invalid").update_task(task_id=task, pinned=True, snoozed_until=stamp(clock.now))
    boss.update_task(task_id=task, snoozed_until=until)
    boss.update_task(task_id=task, snoozed_until=None)
    assert alpha.inbox() == [task]
    boss.update_task(task_id=task, snoozed_until=until)
    clock.advance(hours=2, microseconds=-1)
    problem = alpha.refused("not_in_pool").claim_task(task_id=task)
    assert (problem["cause"], problem["available_at"], alpha.inbox()) == ("snoozed", until, [])
    clock.advance(microseconds=1)
    assert alpha.inbox() == [task]
    assert logged(boss, "task.") == ["task.snoozed", "task.woken", "task.snoozed"]


def test_a_pause_hides_old_and_new_tasks_and_spares_leases(boss, alpha, task):
    lease, old = alpha.claim_next_task()["lease"], boss.pool_issue()
    boss.update_project(project="WEB", paused=True)
    new = boss.pool_issue()
    assert (alpha.inbox(), alpha.claim_next_task()["lease"]) == ([], None)
    assert alpha.refused("not_in_pool").claim_task(task_id=new)["cause"] == "paused"
    alpha.update(lease, "complete")
    boss.update_project(project="WEB", paused=False)
    assert alpha.inbox() == [old, new]
    assert logged(boss, "project.")[1:] == ["project.paused", "project.resumed"]


def test_only_managers_steer(alpha, task):
    refused = alpha.refused("forbidden")
    refused.update_task(task_id=task, pinned=True)
    refused.update_project(project="WEB", paused=True)
    refused.update_agent(name="alpha", max_leases=99)
    refused.update_settings(max_leases_per_agent=99)


def test_the_cap_counts_an_agents_live_leases_over_all_sessions(clock, boss, alpha, beta, task):
    assert boss.get_settings()["max_leases_per_agent"] == 20
    boss.update_settings(max_leases_per_agent=1)
    boss.update_agent(name="alpha", max_leases=2)
    for _ in range(3):
        boss.pool_issue()
    for api in (alpha, alpha.session("s2"), beta):
        api.claim_next_task()
    for api, limit in ((alpha.session("s3"), 2), (beta, 1)):
        assert api.refused("too_many_leases").claim_next_task()["limit"] == limit
    assert alpha.claim_task(task_id=task)["already_yours"]
    clock.advance(minutes=15)
    assert alpha.claim_task(task_id="bug:WEB-4")["lease"]["state"] == "held"
    assert logged(boss, "agent.") == ["agent.cap_changed"]


def test_two_sessions_cannot_race_past_the_cap(transactional_db, boss, alpha, task):
    boss.update_agent(name="alpha", max_leases=1)
    boss.pool_issue()
    won, lost = staged(alpha.claim_next_task, alpha.session("s2").claim_next_task)
    assert (won["lease"]["task_id"], lost["code"]) == (task, "too_many_leases")
