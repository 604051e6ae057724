"""Each row of the state table, with each deadline tried on both sides."""

from datetime import timedelta

import pytest

from claims.models import Claim
from claims.sweep import sweep
from operations.fields import stamp
from tests.claims.reading import actions, close, drawn_state, edit_target, read, standing

INSTANT = timedelta(microseconds=1)
MINUTE, QUARTER, TWO_DAYS = timedelta(minutes=1), timedelta(minutes=15), timedelta(hours=48)
LAPSED = ("abandoned", "execution_expired")


@pytest.mark.parametrize(
    ("steps", "deadline", "before", "after"),
    [
        ([], QUARTER, "in_execution", "idle"),
        ([], TWO_DAYS, "idle", "abandoned"),
        (["integrating"], QUARTER, "integrating", "idle"),
        (["integrating"], TWO_DAYS, "idle", "abandoned"),
        (["failure"], QUARTER, "recovery_required", "recovery_required"),
        (["failure"], TWO_DAYS, "recovery_required", "abandoned"),
        (["request"], MINUTE, "cancelling", "execution_expired"),
        (["integrating", "request"], MINUTE, "cancelling", "execution_expired"),
        (["failure", "request"], MINUTE, "cancelling", "execution_expired"),
        (["request"], TWO_DAYS, "execution_expired", "execution_expired"),
    ],
)
def test_a_state_changes_at_its_deadline(
    clock, boss, alpha, beta, target, claim, steps, deadline, before, after
):
    for step in steps:
        if step == "request":
            boss.request_release(claim_id=claim["claim_id"])
        else:
            alpha.work(claim, step)

    for shift, state in ((deadline - INSTANT, before), (INSTANT, after)):
        clock.traveller.shift(shift)
        blocks = state not in LAPSED
        assert read(beta, claim)["state"] == drawn_state(beta, target) == state
        assert bool(beta.list_holds()["claims"]) == blocks
        assert ("bug:WEB-1" in beta.inbox()) == (target == "WEB" or not blocks)
        if blocks:
            assert beta.refused("held").start_work(target=target)["holder"]["state"] == state
    if after in LAPSED:
        assert beta.start_work(target=target)["claim"]["state"] == "in_execution"


def test_nothing_is_drawn_without_a_claim_or_after_its_end(alpha, target):
    assert drawn_state(alpha, target) is None
    claim = alpha.start_work(target=target)["claim"]
    alpha.work(claim, "release")
    assert drawn_state(alpha, target) is None
    assert standing(alpha, claim) == ("ended", "stopped")


@pytest.mark.parametrize(
    ("action", "arguments"),
    [
        ("edit", {}),
        ("plan", {"phases": ["Build"]}),
        ("next_phase", {"phase": "Build"}),
        ("update", {"note": "Half way"}),
        ("integrating", {}),
        ("failure", {}),
        ("recovered", {}),
        ("merged", {"commit": "abc1234"}),
    ],
)
def test_every_accepted_call_is_activity(clock, alpha, claim, action, arguments):
    clock.advance(hours=47)
    shown = alpha.work(claim, action, **arguments)["claim"]
    assert shown["last_activity_at"] == stamp(clock.now)
    clock.advance(hours=47)
    assert read(alpha, claim)["state"] != "abandoned"


def test_reads_refusals_and_others_edits_are_not_activity(clock, boss, alpha, beta, target, claim):
    clock.advance(minutes=10)
    read(alpha, claim)
    alpha.list_holds()
    alpha.refused("invalid").work(claim, "next_phase")
    beta.refused("claim_lost").work(claim, "edit")
    beta.refused("held").start_work(target=target)
    edit_target(boss, target, description="More detail")
    assert read(alpha, claim) == claim


def test_a_failure_ends_merging_and_only_recovered_clears_it(alpha, claim):
    alpha.work(claim, "integrating")
    failed = alpha.work(claim, "failure", note="Conflicts in cart.py")["claim"]
    assert (failed["state"], failed["failure"]) == ("recovery_required", "Conflicts in cart.py")
    assert alpha.work(claim, "edit")["claim"]["state"] == "recovery_required"
    assert alpha.start_work(target=claim["target"])["claim"]["state"] == "recovery_required"
    alpha.work(claim, "failure")
    recovered = alpha.work(claim, "recovered")["claim"]
    assert (recovered["state"], recovered["failure"]) == ("in_execution", None)
    assert actions() == ["started", "recovery_required"]


@pytest.fixture(params=LAPSED)
def lapsed_as(request, clock, boss, claim):
    if request.param == "execution_expired":
        boss.request_release(claim_id=claim["claim_id"])
    clock.advance(hours=48)
    return request.param


@pytest.mark.parametrize("cause", ["next hold", "closing", "dismissal"])
def test_a_lapsed_claim_keeps_its_state_until(boss, beta, target, claim, lapsed_as, cause):
    reason = "abandoned" if lapsed_as == "abandoned" else "stopped"
    unswept = read(boss, claim)
    assert sweep() == 1
    assert read(boss, claim) == unswept
    assert (drawn_state(boss, target), unswept["end_reason"]) == (lapsed_as, reason)

    if cause == "next hold":
        beta.work(beta.start_work(target=target)["claim"], "release")
    elif cause == "closing":
        close(boss, target)
    else:
        boss.dismiss_claim(claim_id=claim["claim_id"])
    assert drawn_state(boss, target) is None
    assert standing(boss, claim) == ("ended", reason)


def test_only_a_manager_dismisses_and_only_a_lapsed_claim(clock, boss, alpha, claim):
    boss.refused("conflict").dismiss_claim(claim_id=claim["claim_id"])
    clock.advance(hours=48)
    alpha.refused("forbidden").dismiss_claim(claim_id=claim["claim_id"])
    for _ in range(2):
        boss.dismiss_claim(claim_id=claim["claim_id"])
    assert actions() == ["started", "abandoned", "dismissed"]


def test_dismissing_a_claim_that_ended_normally_changes_nothing(boss, alpha, claim):
    alpha.work(claim, "release")
    boss.dismiss_claim(claim_id=claim["claim_id"])
    assert actions() == ["started", "stopped"]
    assert not Claim.objects.get().dismissed
