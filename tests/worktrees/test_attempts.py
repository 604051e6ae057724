"""Whole attempts with `--worktree`, `--setup` and `--verify`, against a server and real git."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from unittest import mock

import pytest

from dibs.runner.supervision import Supervision
from leases.models import Lease
from tests.support.services import eventually
from tests.worktrees.site import attempts

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.usefixtures("laptop")]
slow = pytest.mark.slow

FILES = {".gitignore": "build/", "a": "a", "b": "b"}


@pytest.fixture(autouse=True)
def task_id(boss):
    return boss.pool_issue(title="Fix a")


def status(api):
    return api.get_issue(ref="WEB-1")["status"]


def waiting_for(signal):
    """A script that says that it has come this far, and goes on once the file is there."""
    return f"touch {signal}.reached; until test -e {signal}; do sleep 0.05; done"


def reached(signal):
    return eventually(signal.with_suffix(".reached").exists)


def test_work_is_committed_pushed_checked_and_recorded(site, boss):
    site.sh("echo newer > newer; git add .; git commit -qm Newer; git push -q", site.clone())
    site.sh("echo mine > a; git add a; echo mine > untracked")
    before, main = site.checkout(), site.remote("rev-parse", "main")
    outcome = site.run("echo fixed > a; mkdir build; touch build/x", verify="cat a; touch written")

    (attempt,) = attempts(boss)
    assert outcome.result == "completed" and status(boss) == "in_review"
    assert site.remote("rev-parse", attempt["branch"]) == attempt["commit"]
    assert site.pushed(attempt["commit"]) == FILES | {"a": "fixed", "newer": "newer"}
    assert site.remote("log", "-1", "--format=%s", attempt["commit"]) == "WEB-1: Fix a"
    assert "1 file changed" in attempt["diffstat"]
    assert attempt["check"] == {
        "command": "cat a; touch written",
        "passed": True,
        "output": "fixed",
    }
    assert site.checkout() == before and site.remote("rev-parse", "main") == main
    assert not site.worktrees()


def test_red_work_fails_though_the_agent_completed_it_and_the_next_attempt_goes_on(site, boss):
    check = "test -e second || { echo 2 failed; exit 1; }"
    script = "touch first; dibs complete $DIBS_TASK_ID --note 'All done'"
    assert site.run(script, verify=check).result == "failed" and status(boss) == "open"
    (red,) = attempts(boss)
    assert red["failed"] and not red["check"]["passed"] and "first" in site.pushed(red["branch"])
    assert red["note"].startswith("All done") and red["note"].endswith("2 failed")

    boss.requeue_task(task_id="bug:WEB-1")
    with chdir(site.clone()):
        assert site.run("cp first second", verify=check).result == "completed"
    assert attempts(boss)[1]["branch"] == red["branch"]


@slow
def test_a_successor_may_find_the_work_finished_but_not_hand_back_what_was_sent_back(site, boss):
    assert site.run("true").result == "failed"
    assert attempts(boss)[0]["branch"] is None and site.remote("branch") == "* main"
    boss.requeue_task(task_id="bug:WEB-1")
    assert site.run("echo fixed > a; exit 75").result == "deferred"
    assert site.run("true").result == "completed"
    boss.send_back_issue(ref="WEB-1", note="Not yet")
    outcome = site.run("git commit -q --allow-empty -m Nothing")
    assert outcome.result == "failed" and "sent back" in outcome.reason


@slow
@pytest.mark.parametrize(
    ("call", "ending"),
    [
        ("complete $DIBS_TASK_ID --branch other; exit 3", ("completed", False, None)),
        ("release $DIBS_TASK_ID --question Why", ("released", False, "Why")),
        ("release $DIBS_TASK_ID --failed", ("released", True, None)),
    ],
)
def test_an_agent_that_ends_its_own_lease_loses_no_work(site, boss, call, ending):
    site.run(f"echo fixed > a; dibs {call}")
    (attempt,) = attempts(boss)
    assert (attempt["state"], attempt["failed"], attempt["question"]) == ending
    assert site.pushed(attempt["branch"])["a"] == "fixed"


@slow
def test_the_check_sees_the_commit_and_its_set_up_and_no_key(site, boss, alpha, monkeypatch):
    monkeypatch.setenv("DIBS_KEY", alpha.key)
    monkeypatch.setenv("COPY", f"Bearer {alpha.key}")
    no_key = f"! env | grep -q {alpha.key[5:20]}"
    setup = f"{no_key} && mkdir build && touch build/tool generated && echo lock > b"
    check = f"{no_key} && test -e build/tool -a -e generated -a ! -e .env -a ! -e build/cheat"
    script = "test -e build/tool; echo fixed > a; echo T=1 > .env; touch build/cheat; git add -A"
    outcome = site.run(f"{script}; git commit -qm All", setup=setup, verify=check)

    (attempt,) = attempts(boss)
    assert outcome.result == "completed" and ".env" in attempt["note"]
    assert site.pushed(attempt["commit"]) == FILES | {"a": "fixed"}
    assert ".env" not in site.remote("log", "--all", "--name-only")
    (kept,) = site.machine.home.glob(".local/state/dibs/*/left-out/*/.env")
    assert kept.read_text() == "T=1\n"


@slow
def test_a_failing_set_up_is_the_runners_fault_unless_the_branch_broke_it(site, boss):
    assert site.run("touch ran", setup="touch half; echo No network; exit 1").result == "deferred"
    (attempt,) = attempts(boss)
    assert not attempt["failed"] and attempt["note"].endswith("No network")
    assert site.remote("branch") == "* main" and not site.worktrees()

    options = {"setup": "test -e b", "verify": "true"}
    assert site.run("rm b; touch c", **options).result == "failed"
    boss.requeue_task(task_id="bug:WEB-1")
    assert site.run("test -e c; touch b", **options).result == "completed"


@slow
def test_a_set_up_that_breaks_down_before_the_check_fails_no_task(site, boss, tmp_path):
    away = tmp_path / "registry-is-away"
    options = {"setup": f"test ! -e {away} || ! echo No network", "verify": "test -e c"}
    assert site.run(f"touch c {away}", **options).result == "deferred"
    (attempt,) = attempts(boss)
    assert (attempt["failed"], attempt["check"]) == (False, None)
    assert attempt["note"].endswith("No network") and not site.worktrees()
    away.unlink()
    assert site.run("true", **options).result == "completed"


@slow
def test_a_refused_push_costs_neither_the_task_nor_the_work(site, boss):
    hook = site.refuse_pushes()
    outcome = site.run("echo fixed > a")
    assert outcome.result == "deferred" and "No pushes today" in outcome.reason
    assert not attempts(boss)[0]["failed"] and not site.worktrees()

    hook.unlink()
    assert site.run("true").result == "completed"
    assert site.pushed(attempts(boss)[1]["branch"])["a"] == "fixed"
    assert site.git("branch") == "* main"


@slow
def test_a_full_disk_fails_no_task_and_the_next_attempt_saves_what_was_left(site, boss):
    with mock.patch("shutil.disk_usage", return_value=mock.Mock(free=0)):
        assert site.run("echo half > a; exit 1").result == "deferred"
    with mock.patch("tempfile.TemporaryDirectory", side_effect=OSError(28, "No space left")):
        assert site.run("echo whole >> a").result == "deferred"
    assert len(site.worktrees()) == 1
    assert site.run("true").result == "completed" and not site.worktrees()
    _, unsaved, last = attempts(boss)
    assert site.pushed(last["branch"])["a"] == "half\nwhole" and unsaved["commit"] == last["commit"]


@slow
@pytest.mark.parametrize("step", ["agent", "check"])
def test_a_stopped_runner_saves_the_work_and_fails_nothing(site, boss, tmp_path, step):
    interrupted, wait = threading.Event(), waiting_for(tmp_path / "go")
    script = f"echo half > a; {wait if step == 'agent' else ''}"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(site.run, script, verify=wait, interrupted=interrupted)
        reached(tmp_path / "go")
        interrupted.set()
    (attempt,) = attempts(boss)
    assert running.result().result == "interrupted" and not site.worktrees()
    assert (attempt["state"], attempt["failed"], attempt["check"]) == ("released", False, None)
    assert site.pushed(attempt["branch"])["a"] == "half"


@slow
def test_a_check_that_hangs_is_red(site, boss):
    assert site.run("touch c", verify="sleep 600", timeout=2).result == "failed"
    assert "ran over" in attempts(boss)[0]["note"] and status(boss) == "open"


@slow
@pytest.mark.parametrize("has_remote", [True, False])
@pytest.mark.parametrize("first", ["loser", "successor"])
def test_a_lost_lease_keeps_its_work_apart(site, boss, beta, tmp_path, has_remote, first):
    if not has_remote:
        site.git("remote", "remove", "origin")
    site.run("touch earlier; exit 75")
    running = {}
    with ThreadPoolExecutor() as pool, mock.patch("dibs.client.held_lease.LONGEST_INTERVAL", 600):
        for name, key in (("loser", None), ("successor", beta.key)):
            script = f"echo {name} > a; {waiting_for(tmp_path / name)}"
            running[name] = pool.submit(site.run, script, key=key)
            reached(tmp_path / name)
            if name == "loser":
                boss.revoke_lease(task_id="bug:WEB-1", generation=2)
        for name in sorted(running, key=lambda name: name != first):
            (tmp_path / name).touch()
            assert running[name].result().result == ("lost" if name == "loser" else "completed")

    git = site.remote if has_remote else site.git
    earlier, lost, successor = attempts(boss)
    assert git("show", f"{lost['branch']}:a") == "loser"
    assert git("show", f"{successor['branch']}:a") == "successor"
    assert git("rev-parse", f"{successor['commit']}~") == earlier["commit"]
    assert not has_remote or successor["branch"] == earlier["branch"]


@slow
def test_the_next_run_saves_what_a_killed_runner_left(site, boss, tmp_path):
    script = f"echo half > a; {waiting_for(tmp_path / 'never')}"
    runner = site.machine.spawn("run", "--worktree", "--", "sh", "-c", script)
    reached(tmp_path / "never")
    runner.kill()
    runner.wait()
    done = site.machine.dibs("run", "--worktree", "--", "true", status=4)

    boss.revoke_lease(task_id="bug:WEB-1", generation=1)
    (attempt,) = attempts(boss)
    assert site.pushed(attempt["commit"])["a"] == "half" and attempt["branch"] in done.stderr
    assert not site.worktrees() and len(site.git("worktree", "list").split("\n")) == 1


@slow
def test_attempts_at_once_keep_out_of_each_others_way(site, boss):
    tasks = ["bug:WEB-1", *(boss.pool_issue() for _ in range(7))]
    site.sh("git commit -q --allow-empty -m Newer; git push -q", site.clone())
    with ThreadPoolExecutor(8) as pool:
        running = [pool.submit(site.run, "echo $DIBS_TASK_ID >> a", verify="true") for _ in tasks]
    assert {each.result() for each in running} == {("completed", "")}
    for task_id in tasks:
        assert site.pushed(attempts(boss, task_id)[0]["branch"])["a"] == f"a\n{task_id}"


@slow
@pytest.mark.parametrize(
    "options", [{}, {"verify": "false"}, {"worktree": False}], ids=["worktree", "red", "in place"]
)
@pytest.mark.parametrize("edit", ["true", "touch c"])
def test_an_agent_that_splits_its_task_has_not_failed(site, boss, edit, options):
    split = "dibs call create_issue project=WEB title=Part parent=WEB-1"
    assert site.run(f"{edit}; {split}", **options).result == "released"
    assert not attempts(boss)[0]["failed"] and status(boss) == "open"


@pytest.mark.parametrize("backed_up_before", ["begin", "record"])
def test_work_reaches_review_with_its_commit_though_a_restore_undid_the_record(
    site, boss, monkeypatch, backed_up_before
):
    step, finish, backups = getattr(Supervision, backed_up_before), Supervision.finish, []

    def back_up_first(*arguments):
        backups.append(Lease.objects.get())
        return step(*arguments)

    def restore_afterwards(*arguments):
        finish(*arguments)
        if backups:
            backups.pop().save()

    monkeypatch.setattr(Supervision, backed_up_before, back_up_first)
    monkeypatch.setattr(Supervision, "finish", restore_afterwards)
    outcome = site.run("echo fixed > a", verify="true")

    issue = boss.get_issue(ref="WEB-1")
    assert (outcome.result, issue["status"]) == ("completed", "in_review")
    assert issue["commit"] and site.remote("rev-parse", issue["branch"]) == issue["commit"]


@slow
def test_a_check_in_the_users_checkout_is_of_the_commit(site, boss):
    script = "echo fixed > a; git commit -qam Fix; touch loose"
    check = "touch report; test ! -e loose"
    assert site.run(script, worktree=False, verify=check).result == "completed"
    (attempt,) = attempts(boss)
    assert (attempt["branch"], attempt["commit"]) == ("main", site.git("rev-parse", "HEAD"))


@slow
def test_what_set_up_and_check_write_in_the_users_checkout_is_not_the_agents(site, boss):
    assert site.run("true", worktree=False, setup="touch tool").result == "failed"
    boss.requeue_task(task_id="bug:WEB-1")
    script = "echo wrong > a; dibs complete $DIBS_TASK_ID"
    assert site.run(script, worktree=False, verify="touch report; false").result == "failed"
    (aside,) = site.git("branch", "--list", "dibs-aside/*").split()
    assert site.git("diff", "--name-only", "main", aside) == "a" and status(boss) == "open"
    assert attempts(boss)[1]["commit"] is None
