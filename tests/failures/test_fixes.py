"""A pass at a later commit settles earlier failures."""

from datetime import timedelta
from functools import partial

import pytest

from leases.upkeep import record_expiries
from tests.failures.runs import fails, kinds, rows, run
from tests.intake.hook import Hook
from tests.support.races import staged

RED, GREEN = {"test_a": fails("no tax")}, {"test_a": ""}
TASK = "failure_triage:WEB-T1"
OLD, NEW = "a1" * 20, "b2" * 20


def outage(count, fixed=0):
    return {f"test_{n}": "" if n < fixed else fails("connection refused") for n in range(count)}


def test_a_pass_at_a_later_commit_fixes_and_a_new_failure_is_news(alpha):
    run(alpha, "c1", RED)
    assert run(alpha, "c2", GREEN)["fixed"] == 1
    assert (rows(alpha), kinds(alpha)) == ({}, ["fixed"])
    run(alpha, "c3", RED)
    assert (rows(alpha), kinds(alpha)) == ({"WEB-T1": 1}, ["fixed", None])


def test_a_recorded_result_fixes_as_an_upload_does(alpha):
    run(alpha, "c1", RED)
    alpha.record_test_result(ref="WEB-T1", status="passed", commit="c2", branch="main")
    assert rows(alpha) == {}
    late = alpha.record_test_result(ref="WEB-T1", status="failed", commit="c1")
    assert (late["failure_kind"], late["triage_note"]) == ("fixed", "It passed at c2.")


@pytest.mark.parametrize(
    ("failed_at", "result"),
    [
        (OLD, {"commit": OLD}),
        (OLD, {"commit": OLD[:8].upper()}),
        (OLD[:7], {"commit": OLD}),
        (OLD, {}),
        ("", {"commit": NEW}),
        (OLD, {"commit": NEW, "branch": "topic"}),
        (OLD, {"commit": NEW, "status": "skipped"}),
        (OLD, {"commit": NEW, "flaky": True}),
    ],
)
def test_what_settles_nothing(alpha, failed_at, result):
    run(alpha, failed_at, RED)
    alpha.record_test_result(ref="WEB-T1", **{"status": "passed"} | result)
    assert (rows(alpha), kinds(alpha)) == ({"WEB-T1": 1}, [None])


@pytest.mark.parametrize("next_run", [RED, GREEN])
def test_a_failure_with_no_commit_counts_at_the_next_that_its_case_ran_at(alpha, next_run):
    run(alpha, "", RED)
    run(alpha, "c1", next_run)
    run(alpha, "c2", GREEN)
    assert (rows(alpha), set(kinds(alpha))) == ({}, {"fixed"})


def test_a_pass_at_the_same_commit_is_evidence_of_flakiness(clock, alpha):
    run(alpha, "c1", RED)
    run(alpha, "c1", GREEN)
    clock.advance(days=1)
    (item,) = alpha.what_should_i_test_next(project="WEB")["items"]
    assert "both passed and failed" in str(item)


@pytest.mark.parametrize("kind", ["flaky", "product_bug"])
def test_a_verdict_stays_but_is_not_inherited_past_a_fix(alpha, kind):
    run(alpha, "c1", RED)
    alpha.triage_failure(ref="WEB-T1", failure_kind=kind)
    for commit, tests in (("c1", GREEN), ("c2", RED), ("c3", GREEN), ("c4", RED)):
        run(alpha, commit, tests)
    assert kinds(alpha) == [kind, kind, None]
    assert TASK in alpha.inbox()


def test_a_late_upload_of_an_old_run_undoes_nothing(alpha):
    for commit in ("c1", "c2", "c3"):
        alpha.record_commit(project="WEB", sha=commit, branch="main")
    run(alpha, "c2", GREEN)
    assert "a later commit has passed" in run(alpha, "c1", RED)["warnings"][0]
    assert rows(alpha) == {}
    run(alpha, "c3", RED)
    run(alpha, "c2", GREEN, run="again")
    assert (rows(alpha), kinds(alpha)) == ({"WEB-T1": 1}, ["fixed", None])


def test_a_push_gives_the_order_of_its_commits(boss):
    run(boss, NEW, GREEN, branch="topic")
    Hook(boss, "WEB").send("push", ref="refs/heads/main", commits=[{"id": OLD}, {"id": NEW}])
    run(boss, NEW, RED)
    run(boss, OLD, GREEN)
    assert rows(boss) == {"WEB-T1": 1}


def test_a_commit_is_as_late_as_its_arrival_on_the_default_branch(alpha):
    run(alpha, "c2", GREEN, branch="topic")
    run(alpha, "c1", GREEN)
    run(alpha, "c2", RED)
    assert rows(alpha) == {"WEB-T1": 1}


def test_dates_and_ancestors_place_a_commit_that_is_heard_of_late(clock, alpha):
    def ago(hours):
        return (clock.now - timedelta(hours=hours)).isoformat()

    run(alpha, NEW, GREEN, committed_at=ago(1), ancestors=OLD)
    run(alpha, OLD, RED)
    run(alpha, "c0", RED, committed_at=ago(2))
    assert (rows(alpha), kinds(alpha)) == ({}, ["fixed", "fixed"])
    run(alpha.refused("invalid"), "c1", RED, ancestors="main")


def test_a_wrong_clock_hides_no_failure(clock, alpha):
    run(alpha, OLD, GREEN, committed_at="2099-01-01T00:00:00Z")
    clock.advance(minutes=1)
    run(alpha, NEW, RED, committed_at="2001-01-01T00:00:00Z", ancestors=OLD)
    run(alpha, "c3", RED, committed_at=clock.now.isoformat())
    assert kinds(alpha) == [None, None]


def test_a_group_shrinks_as_its_members_are_fixed(alpha):
    expected = [{"WEB-G1": 6}, {"WEB-G1": 5}, {f"WEB-T{n}": 3 for n in (3, 4, 5, 6)}, {}]
    for fixed, inbox in zip((0, 1, 2, 6), expected, strict=True):
        run(alpha, f"c{fixed}", outage(6, fixed))
        assert rows(alpha) == inbox


@pytest.mark.parametrize("ending", ["release", "question", "triage", "expiry"])
@pytest.mark.parametrize(
    "red", [RED, {"test_a": "<failure/>"}, outage(5)], ids=["case", "no message", "group"]
)
def test_a_held_task_goes_when_its_hold_ends(clock, alpha, beta, red, ending):
    run(beta, "c1", red)
    lease = alpha.claim_next_task(ttl_seconds=60)["lease"]
    ref = lease["task_id"].partition(":")[2]
    run(beta, "c2", dict.fromkeys(red, ""))
    assert alpha.update(lease, "heartbeat")["lease"]["state"] == "held"
    assert (rows(beta, include_held=True), kinds(beta)) == ({ref: 0}, ["fixed"])
    if ending == "triage":
        verdict = {"failure_kind": "product_bug", "cases": ["WEB-T1"], "generation": 1}
        assert alpha.triage_failure(ref=ref, **verdict)["bug"] is None
    elif ending == "expiry":
        clock.advance(minutes=2)
        assert beta.claim_next_task()["lease"] is None
        record_expiries(beta.agent.workspace)
    else:
        alpha.update(lease, "release", **{"question": "Why?"} if ending == "question" else {})
    assert rows(beta, include_held=True) == {}
    assert beta.refused("not_in_pool").claim_task(task_id=lease["task_id"])["cause"] == "finished"
    run(beta, "c3", red)
    assert len(rows(beta)) == 1


def test_a_failure_during_the_hold_outlasts_it(alpha):
    run(alpha, "c1", RED)
    alpha.claim_next_task()
    run(alpha, "c2", GREEN)
    run(alpha, "c3", RED)
    assert alpha.triage_failure(ref="WEB-T1", failure_kind="flaky", generation=1)["triaged"] == 0
    assert rows(alpha) == {"WEB-T1": 1}


def test_triage_cannot_say_fixed(alpha):
    run(alpha, "c1", RED)
    alpha.refused("invalid").triage_failure(ref="WEB-T1", failure_kind="fixed")


SUBJECTS = pytest.mark.parametrize(("red", "ref"), [(RED, "WEB-T1"), (outage(5), "WEB-G1")])


@SUBJECTS
@pytest.mark.parametrize("order", [1, -1], ids=["fix first", "claim first"])
def test_a_fix_against_a_claim(transactional_db, alpha, beta, red, ref, order):
    run(beta, "c1", red)
    fix = partial(run, beta, "c2", dict.fromkeys(red, ""))
    claim = partial(alpha.claim_task, task_id=f"failure_triage:{ref}")
    fixed, claimed = staged(*[fix, claim][::order])[::order]
    assert fixed["fixed"] == len(red)
    if order == 1:
        assert claimed["cause"] == "finished"
    else:
        assert alpha.update(claimed["lease"], "release")["lease"]["state"] == "released"
    assert rows(beta, include_held=True) == {}


@SUBJECTS
@pytest.mark.parametrize("order", [1, -1], ids=["fix first", "triage first"])
def test_a_fix_against_triage(transactional_db, alpha, beta, red, ref, order):
    run(beta, "c1", red)
    alpha.claim_next_task()
    fix = partial(run, beta, "c2", dict.fromkeys(red, ""))
    triage = partial(alpha.triage_failure, ref=ref, failure_kind="product_bug", generation=1)
    assert [reply.get("code") for reply in staged(*[fix, triage][::order])] == [None, None]
    expected = (["fixed"], {}) if order == 1 else (["product_bug"], {"WEB-1": len(red)})
    assert (kinds(beta), rows(beta, include_held=True)) == expected


@pytest.mark.parametrize("order", [1, -1], ids=["fix first", "old run first"])
def test_a_fix_against_a_late_failure(transactional_db, alpha, beta, order):
    run(beta, "c1", RED)
    late = partial(alpha.record_test_result, ref="WEB-T1", status="failed", commit="c1")
    staged(*[partial(run, beta, "c2", GREEN), late][::order])
    assert (kinds(beta), rows(beta)) == (["fixed", "fixed"], {})
