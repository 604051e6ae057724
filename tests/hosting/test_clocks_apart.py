"""Web processes whose clocks differ. Setting the clock back stands for a call to a slower one."""

from hosting import verify
from hosting.backup import serials
from leases import picking
from tests.support.beat import run_upkeep


def test_a_lease_stays_expired_once_a_faster_clock_let_a_claim_in(clock, alpha, beta):
    lease = alpha.claim_task(task_id=alpha.pool_issue(), ttl_seconds=5)["lease"]
    clock.advance(seconds=6)
    beta.start_work(target="WEB-1")
    clock.advance(seconds=-3)
    alpha.refused("lease_lost").update(lease, "heartbeat")
    assert list(verify.faults()) == []


def test_a_lease_is_not_resumed_after_a_claim_on_a_slower_clock(clock, alpha, beta):
    task_id = alpha.pool_issue()
    lease = alpha.claim_task(task_id=task_id, ttl_seconds=5)["lease"]
    clock.advance(seconds=6)
    run_upkeep()
    clock.advance(seconds=-3)
    beta.work(beta.start_work(target="WEB-1")["claim"], "release")
    alpha.refused("lease_lost").claim_task(task_id=task_id, resume_generation=lease["generation"])


def test_holds_in_turn_do_not_overlap_though_their_times_do(clock, alpha, beta):
    task_id = alpha.pool_issue()
    for agent in (alpha, beta):
        lease = agent.claim_task(task_id=task_id)["lease"]
        clock.advance(seconds=5)
        agent.update(lease, "release")
        clock.advance(seconds=-3)
    for agent in (alpha, beta):
        claim = agent.start_work(target="WEB-1")["claim"]
        clock.advance(seconds=5)
        agent.work(claim, "release")
        clock.advance(seconds=-3)
    assert list(verify.faults()) == []


def test_a_cursor_into_lost_changes_expires_where_the_restored_ones_end(restorable, clock, boss):
    clock.advance(seconds=5)
    boss.record_commit(project="WEB", sha="a" * 40)
    kept = boss.whats_changed_since(project="WEB")["next_cursor"]
    lost = f"{kept.rpartition('.')[0]}.2"
    clock.advance(seconds=-3)
    serials.skip_lost_numbers()
    clock.advance(seconds=-2)
    boss.record_commit(project="WEB", sha="b" * 40)
    boss.refused("cursor_expired").whats_changed_since(project="WEB", cursor=lost)
    after = boss.whats_changed_since(project="WEB", cursor=kept)["changes"]
    assert [change["ref"] for change in after] == ["b" * 40]


def test_a_clock_that_steps_back_inside_claim_next_fails_nothing(
    clock, boss, alpha, beta, monkeypatch
):
    alpha.claim_task(task_id=boss.pool_issue(), ttl_seconds=60)
    clock.advance(seconds=61)
    lock_best = picking.lock_best

    def lock_and_step_back(*arguments, **options):
        if task := lock_best(*arguments, **options):
            clock.advance(seconds=-10)
        return task

    monkeypatch.setattr(picking, "lock_best", lock_and_step_back)
    assert beta.claim_next_task()["lease"]["generation"] == 2
    assert list(verify.faults()) == []
