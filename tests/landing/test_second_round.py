"""The holder who gets work back from a lander."""

import pytest

from tests.worktrees.site import attempts
from tests.worktrees.test_attempts import FILES

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.slow]


def fails(site, boss, script, **options):
    outcome = site.run(script, **options)
    assert outcome.result == "failed", outcome
    boss.requeue_task(task_id="bug:WEB-1")
    return outcome.reason


def test_a_conflict_is_left_for_the_agent_and_goes_to_review_only_once_resolved(team, site, boss):
    team.approved("echo one > a; printf '<<<<<<< sample\\n' > fixture")
    site.sh(team.pushing("echo two > a && echo new > new"))
    assert team.land().result == "conflict"

    told = """grep -qF '"conflicts": ["a"]'; grep -q '^<<<<<<<' a; test -e new"""
    setup = {"setup": "touch tool"}
    assert "unresolved, in a." in fails(site, boss, told, **setup)
    script = f'{told}; test -n "$(git ls-files -u)"; touch more; dibs complete $DIBS_TASK_ID'
    assert "unresolved, in a." in fails(site, boss, script, **setup)
    assert site.run(f"{told}; echo both > a", **setup).result == "completed"
    assert team.state() == "in_review"

    team.approve()
    assert team.land().result == "completed"
    added = {"a": "both", "new": "new", "more": "", "fixture": "<<<<<<< sample"}
    assert site.pushed("main") == FILES | added


def test_a_conflict_without_markers_must_be_decided_too(team, site, boss):
    team.approved("echo one > a")
    site.sh(team.pushing("rm a"))
    assert team.land().result == "conflict"
    assert "unresolved, in a." in fails(site, boss, "true")
    assert site.run("git add a").result == "completed"
    assert site.remote("rev-parse", f"{attempts(boss)[-1]['commit']}^2") == team.main()


def test_merging_the_default_branch_is_no_change_unless_a_check_then_passes(team, site, boss):
    team.approved("touch right")
    site.sh(team.pushing("touch left"))
    check = "! ls left right"
    assert team.land(check).result == "check_failed"
    merged_in = f'git merge-base --is-ancestor {team.main()} HEAD; test -z "$(git status -s)"'
    for _ in range(2):
        assert "only had main merged in" in fails(site, boss, merged_in)
    site.sh(team.pushing("rm left"))
    assert site.run("true", verify=check).result == "completed"
