"""A task whose leases keep expiring cools down, and returns by itself."""

from datetime import timedelta

import pytest

from operations.fields import stamp
from tests.support.beat import run_upkeep


def crash(clock, api, task, times=1):
    for _ in range(times):
        api.claim_task(task_id=task)
        clock.advance(minutes=15)


def waiting(boss):
    return [(item["kind"], item["target"]) for item in boss.get_digest()["waiting"]]


@pytest.mark.parametrize("beat", [lambda: None, run_upkeep], ids=["no beat", "beat"])
def test_from_the_third_expiry_it_waits_longer_each_time(clock, boss, alpha, task, beat):
    crash(clock, alpha, task, 2)
    assert (boss.inbox(), waiting(boss)) == ([task], [])
    for minutes in (10, 20, 40, 80, 160, *[240] * 8):
        crash(clock, alpha, task)
        beat()
        problem = alpha.refused("not_in_pool").claim_task(task_id=task)
        returns_at = stamp(clock.now + timedelta(minutes=minutes))
        assert (problem["cause"], problem["available_at"]) == ("cooling", returns_at)
        clock.advance(minutes=minutes, seconds=-1)
        assert (alpha.claim_next_task()["lease"], waiting(boss)) == (None, [("cooling", task)])
        clock.advance(seconds=1)
        assert (boss.inbox(), waiting(boss)) == ([task], [])


def test_the_wait_counts_from_the_last_heartbeats_expiry(clock, boss, alpha, task):
    crash(clock, alpha, task, 2)
    lease = alpha.claim_task(task_id=task)["lease"]
    alpha.update(lease, "heartbeat", ttl_seconds=3600)
    assert (boss.inbox(include_held=True), waiting(boss)) == ([task], [])
    clock.advance(minutes=69)
    assert boss.inbox() == []
    clock.advance(minutes=1)
    assert boss.inbox() == [task]


def test_any_other_ending_breaks_the_row(clock, boss, alpha, task):
    crash(clock, alpha, task, 2)
    alpha.update(alpha.claim_task(task_id=task)["lease"], "release")
    assert (boss.inbox(), waiting(boss)) == ([task], [])
    crash(clock, alpha, task, 2)
    assert boss.inbox() == [task]


def test_a_holder_that_was_only_asleep_carries_on(clock, boss, alpha, task):
    crash(clock, alpha, task, 3)
    run_upkeep()
    alpha.update(alpha.claim_task(task_id=task, resume_generation=3)["lease"], "release")
    assert (boss.inbox(), waiting(boss)) == ([task], [])


def test_a_requeue_ends_the_wait_and_the_count(clock, boss, alpha, task):
    crash(clock, alpha, task, 3)
    boss.requeue_task(task_id=task)
    crash(clock, alpha, task, 2)
    assert boss.inbox() == [task]
