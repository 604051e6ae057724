import subprocess
import time

from dibs.plugin.checkout import Checkout


def test_an_older_commit_is_the_finished_work_only_if_git_says_that_nothing_is_left(tmp_path):
    def git(*arguments):
        who = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")
        return subprocess.check_output(["git", *who, *arguments], cwd=tmp_path, text=True).strip()

    def finished():
        return Checkout(str(tmp_path)).finished_commit(None, since=time.time() + 60)

    git("init", "-q")
    (tmp_path / "a").write_text("first")
    git("add", "a")
    git("commit", "-qm", "First")
    assert finished() == git("rev-parse", "HEAD")
    (tmp_path / "a").write_text("the work")
    assert finished() is None
    (tmp_path / ".git/index").write_text("torn")
    assert finished() is None
