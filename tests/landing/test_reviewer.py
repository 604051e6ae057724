"""`dibs run --source review`, and the commit that a review is of."""

import pytest

from tests.agent.machine import DIBS
from tests.worktrees.site import attempts

pytestmark = pytest.mark.only_on("sqlite")
slow = pytest.mark.slow


@slow
def test_a_reviewer_gets_the_commit_leaves_nothing_and_approves_only_by_a_verdict(
    team, site, boss, beta
):
    commit = team.hand_in("echo fixed > a")
    site.sh(
        "git checkout -q WEB-1; echo late > a; git commit -qam Late; git push -q origin WEB-1",
        team.desk,
    )
    before = site.checkout(), site.remote("show-ref")
    look = f"test $(git rev-parse HEAD) = {commit}; grep -q {team.main()}"
    outcome = site.run(
        f"{look}; echo x > a; git commit -qam Approved", source="review", key=beta.key
    )
    assert outcome.result == "failed" and "no verdict" in outcome.reason
    assert team.state() == "in_review"

    boss.requeue_task(task_id="review:WEB-1")
    script = site.repo / "review.sh"
    script.write_text('#!/bin/sh\nexec "$@" review $DIBS_TASK_ID --approve\n')
    script.chmod(0o755)
    command = ("run", "--source", "review", "--worktree", "--verify", "false", "--", "./review.sh")
    site.machine.dibs(*command, *DIBS, env={"DIBS_KEY": beta.key})
    script.unlink()
    assert (team.state(), team.issue()["approved_commit"]) == ("approved", commit)
    assert (site.checkout(), site.remote("show-ref")) == before and not site.worktrees()


@slow
def test_a_commit_that_the_reviewer_cannot_get_asks_a_person(team, site, boss, beta):
    team.hand_in("echo fixed > a", push=False)
    assert site.run("exit 1", source="review", key=beta.key).result == "released"
    task = boss.get_task(task_id="review:WEB-1")["task"]
    assert task["cause"] == "parked" and "never pushed" in task["attempts"][-1]["question"]


def test_complete_records_the_commit_that_has_the_work(team, site, boss, laptop):
    def complete(*options):
        task_id = boss.pool_issue()
        laptop.dibs("claim", task_id)
        laptop.dibs("complete", task_id, *options)
        return tuple(attempts(boss, task_id)[0][name] for name in ("branch", "commit"))

    site.sh(
        "git checkout -qb fix; echo x > b; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qam Old"
    )
    assert complete() == ("fix", site.git("rev-parse", "fix"))
    assert complete("--branch", "main") == ("main", team.main())
    assert complete("--branch", "elsewhere") == ("elsewhere", None)
    site.sh("echo uncommitted > a")
    assert complete() == ("fix", None)


def test_merged_finishes_leased_work_that_was_merged_by_hand(team, site, laptop):
    team.approved("echo fixed > a")
    site.sh("git fetch -q; git merge -q --no-ff -m Merge origin/WEB-1; git push -q origin main")
    for _ in range(2):
        laptop.dibs("merged", "web-1", env={"DIBS_KEY": team.boss.key})
    assert (team.state(), team.issue()["merged_commit"]) == ("done", team.main())
