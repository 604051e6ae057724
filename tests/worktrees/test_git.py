"""Where a worktree starts, and what is made of the state in which its agent leaves it."""

import pytest

from dibs.client import DibsError
from dibs.plugin.checkout import Checkout
from dibs.runner.worktrees.repository import Repository
from dibs.runner.worktrees.secret_files import is_named_like_a_secret
from dibs.runner.worktrees.worktree import Worktree, plan

slow = pytest.mark.slow
COMMIT = "echo mine > new; git add new; git commit -qm Mine"
TOKEN = "ghp_" + "a1B2" * 9


def work(site, script, *earlier, default="", setup="", state="released"):
    """`earlier` are the branches of the task's earlier attempts."""
    attempts = [{"branch": name, "commit": None, "state": state} for name in earlier]
    task = {"task_id": "bug:WEB-1", "title": "Fix", "attempts": attempts}
    repository, grant = Repository(Checkout()), {"task": task, "lease": {"generation": 1}}
    record = plan(repository, grant, login="", token="", default_branch=default, gives_up=bool)
    worktree = Worktree(repository, record)
    worktree.create()
    site.sh(setup, worktree.root)
    worktree.begin(was_set_up=bool(setup))
    site.sh(script, worktree.root)
    saved = worktree.save(lambda: True, bool)
    worktree.close(is_recorded=True)
    assert not saved.fault and not site.worktrees()
    return saved


@slow
@pytest.mark.parametrize(
    "script",
    [
        f"git switch -qc other; {COMMIT}",
        f"git switch -q --detach; {COMMIT}",
        f"{COMMIT}; git switch -q --detach HEAD~2",
        f"{COMMIT}; git push -qu origin HEAD",
        "echo mine > new; git add new; git commit -q --amend -m Rewritten",
        f"git commit -q --allow-empty -m X; git reset -q --soft HEAD~2; {COMMIT}",
        "echo mine > new; touch $(git rev-parse --git-dir)/index.lock; rm .git",
        f"{COMMIT}; rm -rf $PWD",
        "echo mine > new; mkdir -p build/cache; touch build/cache/x; chmod -R a-w build",
        "echo mine > new; git init -q vendor; touch vendor/x",
    ],
)
def test_whatever_the_agent_does_with_git_the_branch_goes_on(site, script):
    first = work(site, "echo first > first")
    second = work(site, script, first.branch)
    assert second.branch == first.branch
    assert site.pushed(second.branch) == site.pushed(first.commit) | {"new": "mine"}
    assert first.commit in site.remote("rev-list", second.branch)


@slow
def test_a_rebase_and_an_unfinished_merge_keep_the_newer_default_branch(site):
    first, clone = work(site, "echo first > a"), site.clone()
    site.sh("touch x.pem; git add .; git commit -qm Newer; git push -q", clone)
    rebased = work(site, "git rebase -q origin/main", first.branch)
    site.sh("echo theirs > a; git commit -qam Newest; git push -q", clone)
    merged = work(site, "git merge origin/main || echo both > a", first.branch)
    for each in (rebased, merged):
        assert each.branch == first.branch and "1 file changed" in each.diffstat
    assert site.remote("merge-base", merged.commit, "main") == site.remote("rev-parse", "main")


@slow
def test_a_push_by_someone_else_is_not_overwritten(site):
    first, clone = work(site, "touch first"), site.clone()
    theirs = f"cd {clone}; git switch -q {first.branch}; {COMMIT}; git push -q"
    second = work(site, f"touch second; {theirs}", first.branch)
    assert "new" in site.pushed(first.branch) and "second" in site.pushed(second.branch)


@pytest.mark.parametrize(
    "script",
    [
        "echo T=1 > .env.local",
        pytest.param(f"echo 'token = {TOKEN}' >> b", marks=slow),
        pytest.param("echo '-----BEGIN RSA PRIVATE KEY-----' > deploy", marks=slow),
        pytest.param("echo T=1 > .env; git add .env; git commit -qm X; git rm -q .env", marks=slow),
    ],
)
def test_no_secret_is_pushed_even_in_the_history(site, script):
    saved = work(site, f"{script}; {COMMIT}")
    assert site.remote("log", "--format=", "--name-only", f"main..{saved.branch}") == "new"


@slow
def test_a_secret_of_the_environment_is_not_pushed_whatever_its_shape(site, monkeypatch):
    monkeypatch.setenv("BILLING_TOKEN", "f3a9c1e07b5d42688aa1c0de")
    monkeypatch.setenv("SIGNING_KEY_FILE", "/home/ana/keys/release-2030")
    saved = work(
        site, "env > 'debug [1].txt'; echo $BILLING_TOKEN >> a; echo $SIGNING_KEY_FILE > b"
    )
    assert site.remote("diff", "--name-only", "main", saved.branch) == "b"
    assert "a, debug [1].txt" in saved.remark


@slow
def test_secrets_that_the_repository_has_may_be_moved_edited_and_removed(site):
    site.sh(f"echo {TOKEN} > b; echo 1 > x.pem; echo A=1 > .env; git add .; git commit -qm Old")
    site.sh("git push -q origin main")
    saved = work(site, "echo none > b; mv x.pem y.pem; echo B=2 >> .env")
    assert not saved.remark and "3 files changed" in saved.diffstat


@pytest.mark.parametrize("name", [".env.example", "id_rsa.pub", "src/secrets.py", "keys.ts"])
def test_ordinary_names_are_not_taken_for_secrets(name):
    assert not is_named_like_a_secret(name)


@slow
def test_what_the_set_up_wrote_stays_out_whatever_becomes_of_gitignore(site):
    setup = "mkdir build; touch build/tool edited; rm b"
    saved = work(site, "echo > .gitignore; echo mine > edited", setup=setup)
    assert site.remote("diff", "--name-only", "main", saved.branch) == ".gitignore\nedited"


@slow
@pytest.mark.parametrize(
    "name", ["main", "--upload-pack=touch pwned", "HEAD", "../x", "dibs/WEB-2-abcdef", "local"]
)
def test_a_hostile_branch_name_is_neither_used_nor_written_to(site, name):
    site.sh(f"git switch -qc local; {COMMIT}; git push -q origin HEAD:dibs/WEB-2-abcdef")
    before = site.remote("branch", "-v").split("\n")
    saved = work(site, "test ! -e new; touch c", name)
    assert saved.branch.startswith("dibs/WEB-1-")
    assert {"".join(row.split()) for row in before} < {
        "".join(row.split()) for row in site.remote("branch", "-v").split("\n")
    }


@slow
def test_a_branch_that_a_person_named_is_continued_but_not_written_to(site):
    site.sh(f"{COMMIT}; git push -q origin HEAD:refs/heads/release")
    saved = work(site, "touch c", "release")
    assert "new" in site.pushed(saved.branch) and "c" not in site.pushed("release")


@slow
@pytest.mark.parametrize(
    "since",
    ["git merge -q $B", "git merge -q --squash $B; git commit -qm X", "git push -qd origin $N"],
)
def test_a_branch_that_was_merged_or_deleted_is_not_continued(site, since):
    first = work(site, "touch first")
    site.sh(f"B={first.commit}; N={first.branch}; {since}; {COMMIT}; git push -q origin main")
    second = work(site, "touch second", first.branch, state="completed")
    assert site.remote("rev-parse", f"{second.branch}~") == site.remote("rev-parse", "main")


@slow
def test_two_servers_tasks_with_one_ref_have_a_branch_each(site):
    assert work(site, "touch one").branch != work(site, "test ! -e one; touch other").branch


@slow
def test_the_users_own_copy_of_the_branch_is_left_alone(site):
    first = work(site, "touch first")
    site.sh(f"git switch -q {first.branch}; {COMMIT}; git switch -q main")
    before = site.checkout()
    second = work(site, "test ! -e new; touch second", first.branch)
    assert second.branch == first.branch and site.checkout() == before


@slow
@pytest.mark.parametrize(
    ("arrangement", "default"),
    [
        ("git remote rename origin upstream", ""),
        ("git -C ../origin.git branch -m main develop", ""),
        ("git -C ../origin.git symbolic-ref HEAD refs/heads/unborn", ""),
        ("git push -q origin main:next; git push -qf origin main~:main", "next"),
        ("git branch dibs; git push -q origin dibs", ""),
        ("for h in pre-commit pre-push; do ln -s /bin/false .git/hooks/$h; done", ""),
    ],
)
def test_repositories_differ(site, arrangement, default):
    site.sh(arrangement)
    saved = work(site, "touch c", default=default)
    assert site.remote("rev-parse", f"{saved.branch}~") == site.git("rev-parse", "HEAD")


def test_without_a_remote_the_work_stays_on_a_local_branch(site):
    site.sh("git remote remove origin; git branch -m trunk; git switch -qc elsewhere HEAD~")
    site.sh("git config user.name Ada; git config user.email ada@example.com")
    first = work(site, "touch first")
    assert work(site, "cp first second", first.branch).branch == first.branch
    assert site.git("log", "--format=%an", f"trunk..{first.branch}") == "Ada\nAda"


def test_an_empty_remote_is_named_as_the_cause(site):
    site.remote("update-ref", "-d", "refs/heads/main")
    with pytest.raises(DibsError, match="Push a first commit"):
        work(site, "true")


@slow
def test_a_set_up_may_merge_the_default_branch(site):
    first = work(site, "touch first")
    site.sh(f"{COMMIT}; git push -q", site.clone())
    second = work(site, "touch second", first.branch, setup="git merge -q origin/main")
    assert site.remote("diff", "--name-only", "main", second.branch) == "first\nsecond"


@slow
@pytest.mark.parametrize("then", ["true", "git add huge", "git add huge; git commit -qm Huge"])
def test_a_file_that_no_remote_would_take_is_left_out(site, monkeypatch, then):
    monkeypatch.setattr("dibs.runner.worktrees.committing.LARGEST_BYTES", 1000)
    saved = work(site, f"seq 1000 > huge; touch é; {then}")
    assert "huge" not in site.remote("log", "--format=", "--name-only", saved.branch)
    assert "huge" in saved.remark and "é" in saved.diffstat


@slow
def test_edits_in_a_submodule_are_kept(site):
    allowed = "-c protocol.file.allow=always"
    site.sh(f"git {allowed} submodule add -q {site.origin} lib; git commit -qm Lib")
    site.sh("git push -q origin main")
    work(site, "echo mine > lib/a; touch c", setup=f"git {allowed} submodule update -q --init")
    (kept,) = site.machine.home.glob(".local/state/dibs/*/left-out/*/lib/a")
    assert kept.read_text() == "mine\n" and len(site.git("worktree", "list").split("\n")) == 1


@slow
def test_a_later_holders_empty_branch_hides_no_earlier_work(site):
    first = work(site, "touch first")
    site.sh("git push -q origin main:refs/heads/agent-1")
    assert work(site, "cp first second", first.branch, "agent-1").branch == first.branch


@slow
def test_a_shallow_clone_of_one_branch_continues_anothers_work(site, monkeypatch):
    first = work(site, "touch first")
    site.sh(f"{COMMIT}; git push -q origin main; git clone -q --depth 1 file://{site.origin} ../ci")
    monkeypatch.chdir(site.repo / "../ci")
    second = work(site, "cp first second", first.branch)
    assert second.branch == first.branch and "2 files changed" in second.diffstat
