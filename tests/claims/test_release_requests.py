import pytest

from claims.activity import ACTIONS
from claims.sweep import sweep
from operations.fields import stamp
from tests.claims.reading import actions, drawn_state, logged, read, standing


def request(api, claim, **arguments):
    return api.request_release(claim_id=claim["claim_id"], **arguments)["claim"]


def test_a_live_claim_becomes_cancelling(clock, sibling, claim):
    clock.advance(minutes=15, microseconds=-1)
    assert request(sibling, claim)["state"] == "cancelling"


def test_a_quiet_claim_ends_at_once(clock, sibling, target, claim):
    clock.advance(minutes=15)
    shown = request(sibling, claim)
    assert (shown["state"], shown["end_reason"]) == ("ended", "stopped")
    assert drawn_state(sibling, target) is None
    assert "bug:WEB-1" in sibling.inbox()


def test_a_cancelling_holder_is_told_to_stop_on_every_other_call(boss, alpha, target):
    started = alpha.start_work(target=target)
    claim, stopping = started["claim"], alpha.refused("stop_requested")
    request(boss, claim, reason="Wrong approach")
    for action in (*ACTIONS, "complete"):
        plan = {"phases": ["Build"]} if action == "plan" else {}
        assert stopping.work(claim, action, note="More", **plan)["reason"] == "Wrong approach"
    stopping.start_work(target=target)
    alpha.session("s2").refused("stop_requested").start_work(
        target=target, resume_token=started["resume_token"]
    )


@pytest.mark.parametrize(("action", "reason"), [("release", "stopped"), ("merged", "merged")])
def test_a_cancelling_holder_may_release_or_merge(clock, boss, alpha, claim, action, reason):
    request(boss, claim)
    clock.advance(seconds=60, microseconds=-1)
    assert not alpha.work(claim, action, commit="abc1234")["already_done"]
    clock.advance(minutes=1)
    assert standing(boss, claim) == ("ended", reason)


def test_a_repeat_does_not_restart_the_minute(clock, boss, alpha, claim):
    request(boss, claim)
    clock.advance(seconds=59)
    request(boss, claim)
    clock.advance(seconds=1)
    expired_at = clock.now
    assert standing(boss, claim) == ("execution_expired", "stopped")
    assert alpha.refused("claim_ended").work(claim, "edit")["end_reason"] == "stopped"
    clock.advance(minutes=30)
    sweep()
    assert actions() == ["started", "release_requested", "stopped"]
    assert (logged()[-1].at, read(boss, claim)["ended_at"]) == (expired_at, stamp(expired_at))


def test_asking_an_abandoned_claim_changes_nothing(clock, boss, claim):
    clock.advance(hours=48)
    assert request(boss, claim)["state"] == "abandoned"
    assert actions() == ["started"]
