"""What `dibs run` makes of the state in which a command leaves a real git checkout."""

import os
import subprocess
from pathlib import Path

import pytest

from dibs.plugin.checkout import Checkout
from dibs.runner.workplace import workplace
from tests.agent.machine import GIT

COMMIT = "echo mine > new; git add new; git commit -qm Mine new"
RIVAL = "git switch -qc rival; echo rival > a; git commit -qm Rival a; git switch -q main"
CONFLICT = "echo mine > a; git commit -qm Mine a"
DIRT = "echo before >> b; echo before > staged; git add staged; echo before > untracked"


def sh(script):
    script = f'git() {{ command {" ".join(GIT)} "$@"; }}; {script}'
    return subprocess.run(["sh", "-ec", script], check=True, capture_output=True, text=True).stdout


def state():
    content = {
        p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and ".git" not in p.parts
    }
    return content, sh("git status; git diff --cached; git rev-parse --revs-only HEAD")


@pytest.fixture(autouse=True)
def repo(machine):
    sh("echo a > a; echo b > b; echo .env > .gitignore; git add .; git commit -qm Files")
    sh("echo hidden > .env; git clone -q --bare . ../origin; git remote add origin ../origin")
    sh("git fetch -q; git branch -qu origin/main")


def after(script, finished=False):
    with workplace(Checkout()) as place:
        sh(script)
        return place.clear("bug:WEB-1", finished=finished)


def saved(clearance):
    (branch,) = sh("git branch --list 'dibs-aside/*' --format='%(refname:short)'").split()
    assert clearance.is_clear and branch in clearance.remark
    return sh(f"git log -p -m --format= {branch}")


@pytest.mark.parametrize(
    "script",
    [
        "echo mine >> a",
        "echo mine >> b",
        "echo mine > untracked",
        "rm untracked a; echo mine > 'n é\"w'",
        "rm a; mkdir a; echo mine > a/file",
        "echo mine > new; git add new; echo later > new",
        "echo mine > new; git add new; rm new",
        "echo mine > new; git add -A; git commit -qm Mine",
        "git reset -q --hard; git clean -qf; echo mine > new",
        f"git switch -q --detach; {COMMIT}",
        f"{COMMIT}; git switch -qc other HEAD~; echo more > a",
        "echo build > .gitignore; mkdir build; echo mine > build/out",
    ],
)
def test_a_failed_attempts_work_goes_to_a_branch_and_the_rest_is_as_it_was(script):
    sh(DIRT)
    before = state()
    patches = saved(after(script))
    assert state() == before
    assert "+mine" in patches and "hidden" not in patches
    assert sh("git stash list") == ""


def test_the_branch_has_nothing_of_what_was_there_before():
    sh(DIRT)
    assert "before" not in saved(after("echo mine >> a"))


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_a_half_done_operation_is_ended(operation):
    sh(RIVAL)
    before = state()
    clearance = after(f"{CONFLICT}; ! git {operation} rival")
    assert "+mine" in saved(clearance) and clearance.branch
    assert state() == before


def test_a_merge_that_was_half_done_before_stays_so():
    sh(f"{RIVAL}; {CONFLICT}; ! git merge rival")
    before = state()
    assert "+later" in saved(after("echo later > new"))
    assert state() == before


def test_commits_on_the_attempts_own_branch_stay_there():
    before = state()
    assert after(f"git switch -qc fix; {COMMIT}") == ("", None, True)
    assert state() == before and sh("git show fix:new") == "mine\n"


def test_a_branch_is_not_taken_back_behind_what_was_pushed():
    sh("echo before >> b")
    assert "+more" in saved(after(f"{COMMIT}; git push -q; echo more >> a"))
    assert sh("git status -sb") == "## main...origin/main\n M b\n"


def test_a_file_that_git_was_told_to_overlook_keeps_its_edits():
    sh("git update-index --assume-unchanged b; echo local > b")
    saved(after("echo mine >> a"))
    assert Path("b").read_text() == "local\n"


@pytest.mark.parametrize("script", ["echo mine > new; git add new", COMMIT])
def test_a_repository_without_a_commit(script):
    sh("rm -rf .git; git init -q")
    before = state()
    assert "+mine" in saved(after(script))
    assert state() == before


def test_a_runner_in_a_subfolder_clears_the_whole_checkout_and_keeps_its_folder(machine):
    before = state()
    Path("empty").mkdir()
    os.chdir("empty")
    clearance = after("echo mine > here; echo mine > ../there")
    assert Path.cwd().name == "empty"
    os.chdir(machine.repo)
    assert saved(clearance).count("+mine") == 2 and state() == before


def test_edits_in_a_submodule_count_and_are_put_aside_there():
    sh("git -c protocol.file.allow=always submodule -q add $PWD/../origin lib; git commit -qm Lib")
    before = state()
    with workplace(Checkout()) as place:
        sh("echo mine >> lib/a")
        assert not place.why_untouched()
        sh(f"cd lib; {COMMIT}")
        assert "In lib: " in place.clear("bug:WEB-1", finished=False).remark
    assert state() == before and "+mine" in sh("git -C lib log -p --branches")


def test_a_log_that_is_being_written_is_no_edit():
    with Path("run.log").open("w", buffering=1) as log, workplace(Checkout()) as place:
        print("Working.", file=log)
        assert place.why_untouched() and not place.clear("bug:WEB-1", finished=False).remark
    assert Path("run.log").read_text() == "Working.\n"


def test_finished_work_stays_but_for_what_its_commits_left_out():
    assert not after("echo result >> b", finished=True).remark
    script = "echo mine >> b; git commit -qam Mine; echo stray > stray"
    assert "+stray" in saved(after(script, finished=True))
    assert sh("git status -s; cat b") == "b\nresult\nmine\n"


def test_finished_edits_on_a_new_branch_do_not_travel_to_the_next_one():
    assert "+mine" in saved(after("git switch -qc fix; echo mine >> a", finished=True))
    assert sh("git status -sb") == "## fix\n"


def test_nothing_is_moved_from_under_another_runner():
    with workplace(Checkout()):
        clearance = after("echo whose > new")
    assert not clearance.is_clear and "worktree" in clearance.remark and Path("new").exists()


@pytest.mark.parametrize(
    ("script", "untouched"),
    [
        ("touch a; echo more > .env; git add -u", True),
        ("git switch -qC fix origin/main", True),
        ("git switch -q rival", True),
        ("git -C ../other push -q origin rival:main; git pull -q", True),
        (f"cd ../other; git switch -qc theirs; {COMMIT}; git switch -q --detach", True),
        ("echo more >> b", False),
        ("rm untracked", False),
        ("chmod +x a", False),
        ("git commit -q --allow-empty -m Empty", False),
        (f"git switch -qc fix; {COMMIT}; git push -q origin fix; git switch -q main", False),
        (f"git worktree add -q ../own; cd ../own; {COMMIT}; git worktree remove .", False),
        (f"rm -r .git/logs; git config core.logAllRefUpdates false; {COMMIT}", False),
    ],
)
def test_only_the_commands_own_commits_and_edits_are_changes(script, untouched):
    sh(f"{RIVAL}; git worktree add -q --detach ../other; echo before | tee -a b > untracked")
    with workplace(Checkout()) as place:
        sh(script)
        assert bool(place.why_untouched()) == untouched


@pytest.mark.parametrize("folder", ["../plain", "ignored"])
def test_where_git_sees_nothing_nothing_is_judged_or_moved(folder):
    sh(f"echo ignored >> .gitignore; mkdir {folder}")
    os.chdir(folder)
    with workplace(Checkout()) as place:
        assert not place.why_untouched()
    assert not after("echo mine > new").remark and Path("new").exists()
