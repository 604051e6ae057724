"""The idle time and the sweep."""

import pytest

from claims.models import Sweep
from claims.sweep import sweep
from tests.claims.reading import actions, logged, read, standing
from tests.support.factories import make_api


@pytest.mark.parametrize("hours", [12, 24, 72, 168])
def test_a_new_idle_time_applies_to_claims_in_force_and_to_new_ones(
    clock, boss, alpha, issue, hours
):
    older = alpha.start_work(target=issue)["claim"]
    boss.update_settings(abandon_after_hours=hours)
    newer = alpha.start_work(target="WEB")["claim"]
    clock.advance(hours=hours, microseconds=-1)
    assert [read(boss, claim)["state"] for claim in (older, newer)] == ["idle"] * 2
    assert (boss.inbox(), sweep()) == ([], 0)
    clock.advance(microseconds=1)
    assert [read(boss, claim)["state"] for claim in (older, newer)] == ["abandoned"] * 2
    assert (boss.inbox(), sweep()) == (["bug:WEB-1"], 2)
    [change] = logged("settings.")
    assert (change.details["old"], change.details["new"]) == (48, hours)


@pytest.mark.parametrize("swept", [False, True])
def test_a_longer_idle_time_revives_none(clock, boss, alpha, claim, swept):
    clock.advance(hours=48)
    if swept:
        sweep()
    boss.update_settings(abandon_after_hours=168)
    assert standing(boss, claim) == ("abandoned", "abandoned")
    alpha.refused("claim_ended").work(claim, "edit")


def test_a_shorter_idle_time_abandons_at_the_moment_of_the_change(clock, boss, claim):
    clock.advance(hours=30)
    changed_at = clock.now
    boss.update_settings(abandon_after_hours=12)
    boss.update_settings(abandon_after_hours=48)
    assert (read(boss, claim)["state"], boss.inbox()) == ("abandoned", ["bug:WEB-1"])
    clock.advance(hours=1)
    sweep()
    assert logged("claim.abandoned")[0].at == changed_at


def test_the_idle_time_is_for_admins_and_one_workspace(clock, boss, alpha, claim):
    alpha.refused("forbidden").update_settings(abandon_after_hours=12)
    boss.refused("invalid").update_settings(abandon_after_hours=13)
    other = make_api("manage", member__role="owner", member__workspace__slug="other")
    other.update_settings(abandon_after_hours=12)
    clock.advance(hours=12)
    assert read(boss, claim)["state"] == "idle"


def test_the_sweep_records_once_dated_when_it_became_true(clock, claim):
    clock.advance(hours=48)
    became_true = clock.now
    clock.advance(minutes=59)
    assert (sweep(), sweep()) == (1, 0)
    [entry] = logged("claim.abandoned")
    assert (entry.at, entry.actor, entry.target) == (became_true, "system", claim["target"])
    assert Sweep.objects.get().ran_at == clock.now


def test_a_start_records_what_the_sweep_had_not(clock, alpha, target, claim):
    clock.advance(hours=49)
    again = alpha.start_work(target=target)
    assert (again["already_yours"], sweep()) == (False, 0)
    assert actions() == ["started", "abandoned", "started"]
