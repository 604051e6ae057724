"""`dibs land`, against a server and real git."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dibs.runner.worktrees.subjects import subject
from tests.support.services import eventually
from tests.worktrees.test_attempts import FILES, reached, waiting_for

pytestmark = pytest.mark.only_on("sqlite")
slow = pytest.mark.slow
LAND = ("land", "--project", "WEB", "--json")


def results(output):
    return [(line["task_id"][6:], line["result"]) for line in map(json.loads, output.splitlines())]


def test_the_approved_commit_is_checked_as_it_is_pushed_though_main_moves(
    team, site, boss, alpha, tmp_path, monkeypatch
):
    monkeypatch.setenv("DIBS_KEY", alpha.key)
    approved = team.approved("echo fixed > a", title="$(touch x) [skip ci] Fixes #4")
    site.sh(
        "git checkout -q WEB-1; echo late > b; git commit -qam Late; git push -q origin WEB-1",
        team.desk,
    )
    site.sh("echo mine > a; git add a; touch untracked")
    before, checked = site.checkout(), tmp_path / "checked"
    check = (
        f"! env | grep -q {alpha.key[5:20]} && test -e tool && git rev-parse HEAD >> {checked} &&"
        f" echo Green && (test -e new || {team.pushing('echo new > new')})"
    )
    assert team.land(check, setup="touch tool").result == "completed"

    assert site.pushed("main") == FILES | {"a": "fixed", "new": "new"}
    assert checked.read_text().split()[1:] == [team.main()] == [team.issue()["merged_commit"]]
    assert site.remote("rev-parse", "main^2") == approved and team.state() == "done"
    message = site.remote("log", "-1", "--format=%B", "main")
    assert message == "Merge WEB-1: $(touch x) (skip ci) Fixes (see) #4"
    log = boss.get_task_log(task_id="merge:WEB-1")["text"]
    assert "Green\nmain has moved" in log and "Landed on main" in log
    assert site.checkout() == before and not site.worktrees()


def test_a_subject_is_one_line_of_plain_text():
    assert subject("WEB-1", "a\n\nSigned-off-by: x\x1b[2J\0") == "WEB-1: a Signed-off-by: x [2J"
    assert subject("WEB-1", "Fix the [ci] of #4") == "WEB-1: Fix the [ci] of #4"


@slow
def test_a_conflict_and_a_red_check_send_back_and_a_flaky_check_does_not(team, site, tmp_path):
    team.approved("echo one > a")
    site.sh(team.pushing("echo two > a && touch left"))
    main = team.main()
    assert team.land().result == "conflict" and "The files:\na" in team.thread()

    team.approved("touch right")
    check = "! ls left right || { echo Both ways $((6 * 7)); exit 1; }"
    assert team.land(check).result == "check_failed" and "Both ways 42" in team.thread("WEB-2")
    assert (team.state(), team.state("WEB-2"), team.main()) == ("open", "open", main)

    team.approved("touch third")
    assert team.land(f"! mkdir {tmp_path}/once").result == "completed"


@slow
def test_a_red_main_blames_nobody_ends_the_run_and_lets_its_cure_through(team, site, laptop):
    team.approved("touch first")
    team.approved("touch second")
    check = ("--until-empty", "--timeout", "3", "--verify", "test -e cure || sleep 60")
    done = laptop.dibs(*LAND, *check, status=1)
    assert results(done.stdout) == [(ref, "default_branch_red") for ref in ("WEB-1", "WEB-2")]
    assert team.state() == team.state("WEB-2") == "approved"

    team.approved("touch cure")
    laptop.dibs(*LAND, "--until-empty", "--verify", "test -e cure")
    assert site.pushed("main").keys() >= {"first", "second", "cure"}
    assert {team.state(f"WEB-{number}") for number in (1, 2, 3)} == {"done"}


@slow
def test_a_loop_waits_out_a_protected_branch(team, site, laptop):
    team.approved("touch first")
    hook, main = site.refuse_pushes(), team.main()
    lander = laptop.spawn(*LAND, "--loop", "--backoff", "1", "--verify", "true")
    assert results(lander.stdout.readline()) == [("WEB-1", "push_refused")]
    assert (team.state(), team.main()) == ("approved", main)
    hook.unlink()
    eventually(lambda: team.state() == "done", 60)
    lander.terminate()
    assert lander.wait(60) == 143


@slow
@pytest.mark.parametrize("status", ["cancelled", "open"])
def test_nothing_is_pushed_for_an_issue_that_changed_during_its_check(team, boss, tmp_path, status):
    team.approved("touch first")
    main, signal = team.main(), tmp_path / "go"
    with ThreadPoolExecutor() as pool:
        landing = pool.submit(team.land, waiting_for(signal))
        reached(signal)
        boss.update_issue(ref="WEB-1", status=status)
        signal.touch()
    assert (landing.result().result, team.state(), team.main()) == ("lost", status, main)


@slow
def test_a_lander_that_loses_the_race_for_the_push_checks_both_changes_together(
    team, site, tmp_path
):
    team.approved("touch left")
    team.approved("touch right")
    check, hook, signal = "! ls left right", site.origin / "hooks/pre-receive", tmp_path / "go"
    hook.write_text(f"#!/bin/sh\ntest -e {signal}.reached && exit\n{waiting_for(signal)}\n")
    hook.chmod(0o755)
    with ThreadPoolExecutor() as pool:
        overtaken = pool.submit(team.land, check)
        reached(signal)
        assert team.land(check).result == "completed"
        signal.touch()
    assert overtaken.result().result == "check_failed"
    assert site.pushed("main").keys() == {*FILES, "right"}


@slow
def test_it_lands_on_the_projects_default_branch_and_no_other(team, site, boss):
    team.approved("touch first")
    boss.update_project(project="WEB", default_branch="refs/heads/develop")
    assert team.land().result == "push_refused"
    site.remote("branch", "develop", "main")
    assert team.land().result == "completed"
    assert "first" in site.pushed("develop") and site.pushed("main") == FILES


@slow
def test_a_main_that_was_rewound_meanwhile_stays_so(team, site):
    team.approved("touch first")
    site.sh(team.pushing("touch mistake"))
    rewind = f"test ! -e mistake || git --git-dir {site.origin} update-ref refs/heads/main main^"
    assert team.land(rewind).result == "completed"
    assert site.pushed("main").keys() == {*FILES, "first"}


@slow
def test_a_lander_killed_between_push_and_confirmation_lands_once(team, site, laptop, tmp_path):
    team.approved("touch first")
    hook, signal = site.origin / "hooks/post-receive", tmp_path / "go"
    hook.write_text(f"#!/bin/sh\n{waiting_for(signal)}\n")
    hook.chmod(0o755)
    lander = laptop.spawn(*LAND, "--verify", "true")
    reached(signal)
    lander.kill()
    lander.wait()
    signal.touch()
    landed = team.main()
    assert team.state() == "approved" and site.worktrees()

    site.sh(team.pushing("touch later"))
    laptop.dibs(*LAND, "--until-empty", "--verify", "false")
    assert (team.state(), team.issue()["merged_commit"]) == ("done", landed)
    assert site.remote("rev-parse", "main^") == landed and not site.worktrees()


@slow
def test_a_commit_is_landed_only_if_the_remote_has_it(team, site, boss):
    team.approved("touch local", push=False, cwd=site.repo)
    team.approved("touch elsewhere", push=False)
    assert [team.land().result for _ in range(2)] == ["not_pushed"] * 2
    assert boss.inbox(source="merge") == [] and site.pushed("main") == FILES

    team.approved("echo approved > a")
    site.sh(
        "git checkout -q WEB-3; git commit -q --amend -m Other; git push -qf origin WEB-3",
        team.desk,
    )
    assert team.land().result == "completed"
    assert site.remote("log", "-1", "--format=%s", "main^2") == "Work"


@slow
def test_without_a_remote_the_users_checkout_follows_and_keeps_its_edits(team, site):
    site.git("remote", "remove", "origin")
    for script in ("echo fixed > a", "touch second"):
        team.approved(script, push=False, cwd=site.repo)
    site.sh("git config merge.autoStash true; echo mine > a; echo staged > b; git add b")
    before = site.checkout()
    assert team.land().result == "push_refused" and site.checkout() == before

    site.git("checkout", "a")
    assert team.land().result == "completed"
    assert site.git("status", "--porcelain") == "M  b"
    site.git("checkout", "-qb", "other")
    assert team.land().result == "completed"
    assert site.git("show", "main:a", "main:second") == "fixed"
    assert site.git("status", "--porcelain") == "M  b" and not (site.repo / "second").exists()
