"""What the server makes of a lander's news, on time, late and twice."""

import pytest

from tests.reviews.conftest import MERGED, ONE, REF, TWO


@pytest.fixture
def team(team):
    team.build()
    team.review()
    return team


@pytest.mark.parametrize(("problem", "tries"), [("conflict", 10), ("check_failed", 3)])
def test_a_failure_is_mended_and_reviewed_until_a_person_is_asked(team, problem, tries):
    for _ in range(tries - 1):
        reply = team.fail_to_land(problem, note="cart.py")
        assert (reply["status"], reply["approved"]) == ("open", False)
        task = team.author.get_task(task_id="bug:WEB-1")["task"]
        assert (task["branch"], task["merge_default_branch"]) == ("fix", True)
        assert "cart.py" in task["comments"][-1]["text"]
        team.build(commit=TWO)
        assert team.review()["approved_commit"] == TWO
    team.fail_to_land(problem)
    assert team.offered() == []
    assert [entry["details"]["cause"] for entry in team.logged("task.parked")] == ["landings"]


def test_a_red_default_branch_blames_nobody_and_is_told_once_until_something_lands(team):
    for problem in ("default_branch_red", "default_branch_red", "push_refused"):
        assert team.fail_to_land(problem, note="3 failed")["approved_commit"] == ONE
    assert team.alerts() == [(None, "default_branch_red"), (None, "push_refused")]
    assert len(team.logged("landing.stuck")) == 2
    assert team.boss.get_task(task_id="merge:WEB-1")["task"]["failed_releases"] == 0
    team.lander.claim_task(task_id="merge:WEB-1")
    team.lander.confirm_merge(**REF, commit=MERGED)  # Its session names the lease well enough.
    assert (team.issue["status"], team.alerts()) == ("done", [])


def test_a_commit_that_was_never_pushed_waits_for_a_person(team):
    assert team.fail_to_land("not_pushed")["approved"]
    assert team.offered() == []
    team.boss.requeue_task(task_id="merge:WEB-1")
    assert team.offered() == ["merge:WEB-1"]


def test_a_crashed_lander_is_replaced_and_the_change_lands_once(team, clock):
    crashed = team.to_land(ttl_seconds=5)
    clock.advance(seconds=6)
    second = team.lander.session("second")
    generation = second.claim_next_task(source="merge", ttl_seconds=5)["lease"]["generation"]
    team.lander.refused("lease_lost").confirm_merge(**crashed)
    team.author.refused("lease_lost").confirm_merge(**crashed | {"generation": 9})
    clock.advance(seconds=6)  # Expired, but nobody has come after it.
    assert second.confirm_merge(**crashed | {"generation": generation})["status"] == "done"
    assert team.lander.confirm_merge(**crashed)["already_done"]
    assert len(team.logged("issue.landed")) == 1

    team.boss.update_issue(**REF, status="open")
    assert second.confirm_merge(**crashed | {"generation": generation})["already_done"]
    assert (team.issue["status"], team.issue["branch"], team.alerts()) == ("open", None, [])


def test_an_expired_lease_does_not_land_a_later_approval(team, clock):
    stale = team.to_land(ttl_seconds=5)
    clock.advance(seconds=6)
    team.boss.update_issue(**REF, status="open")
    team.build(commit=TWO)
    team.review()
    reply = team.lander.confirm_merge(**stale)
    assert (reply["status"], reply["merged_commit"]) == ("in_review", MERGED)
    assert (team.offered(), team.alerts()) == (["merge:WEB-1"], [("WEB-1", "landed_late")])


@pytest.mark.parametrize("meanwhile", ["accepted", "project closed"])
def test_a_landing_counts_if_its_approval_was_not_overruled(team, meanwhile):
    landing = team.to_land()
    if meanwhile == "accepted":
        team.boss.accept_issue(**REF)
    else:
        team.boss.update_project(project="WEB", status="completed")
    reply = team.lander.confirm_merge(**landing)
    assert (reply["status"], reply["merged_commit"], team.alerts()) == ("done", MERGED, [])


def test_a_lease_that_was_given_up_finishes_nothing(team):
    landing = team.to_land()
    team.lander.update({"task_id": "merge:WEB-1", **landing}, "release")
    team.lander.refused("lease_lost").confirm_merge(**landing)
    assert team.lander.confirm_merge(**REF, commit=MERGED)["status"] == "in_review"
    assert team.issue["approved_commit"] == ONE


def test_a_spent_budget_stops_building_but_not_landing(team):
    team.boss.update_settings(daily_budget_usd=0)
    team.lander.refused("over_budget").claim_next_task(source="review")
    team.lander.update({"task_id": "merge:WEB-1", **team.to_land()}, "release")
    assert team.lander.claim_task(task_id="merge:WEB-1")["lease"]


def test_work_merged_by_hand_is_done_with_its_commit(team):
    assert team.boss.confirm_merge(ref="bug:WEB-1", commit=MERGED)["merged_commit"] == MERGED
    team.boss.update_project(project="WEB", agent_review=False)
    lease = team.author.claim_next_task()["lease"]
    team.reviewer.refused("forbidden").confirm_merge(ref="WEB-2", commit=TWO)
    assert team.author.confirm_merge(ref="WEB-2", commit=TWO)["status"] == "done"
    assert team.author.update(lease, "complete")["already_done"]


def test_an_issue_costs_its_reviews_too_and_landing_leaves_nothing_unknown(team, boss):
    team.lander.confirm_merge(**team.to_land())
    team.author.report_usage(task_id="bug:WEB-1", generation=1, cost_usd=1)
    generation = boss.get_task(task_id="review:WEB-1")["task"]["attempts"][0]["generation"]
    team.reviewer.report_usage(task_id="review:WEB-1", generation=generation, cost_usd=0.25)
    costs = boss.get_costs()
    assert costs["cost_per_finished_issue_usd"] == costs["issues"][0]["cost_usd"] == 1.25
    assert costs["totals"]["attempts_without_cost"] == 0
