"""Merging in a worktree of the runner's own, and finding the markers of a conflict."""

from dibs.runner.git import NO_HOOKS, STAND_IN, Git, GitError
from dibs.runner.mirror import copy_index

MARKER = "^(<{7}|>{7})( |\r?$)"


def begin_merge(git: Git, commit: str) -> list[str]:
    """Merge into the files, and commit nothing. Returns the paths that conflict."""
    settings = (*NO_HOOKS, *STAND_IN, "-c", "rerere.enabled=false")
    try:
        git(*settings, "merge", "--no-ff", "--no-commit", "--no-verify-signatures", commit)
    except GitError:
        if conflicts := unmerged(git):
            return conflicts
        raise
    return []


def conclude_merge(git: Git, other: str, message: str) -> str:
    """Commit a merge that had no conflict, and check that commit out."""
    commit = git.commit(git("write-tree"), git.head(), other, message=message)
    git.reset_hard(commit)
    return commit


def conflicted_tree(git: Git) -> str:
    """The tracked files as the merge left them, without what a set-up has put beside them."""
    assert git.folder
    copy = git.with_index(copy_index(git.folder, git.folder / "conflicted"))
    copy("update-index", "--add", "--remove", "--replace", "-z", "--stdin", lines=unmerged(git))
    return copy("write-tree")


def unmerged(git: Git) -> list[str]:
    entries = git("ls-files", "--unmerged", "-z").split("\0")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries if entry))


def marked(git: Git, commit: str) -> set[str]:
    """The files of a commit that have a line with which a conflict begins or ends."""
    found = git("grep", "-lIE", "-z", "--no-color", "-e", MARKER, commit, "--", check=False)
    return {entry.removeprefix(f"{commit}:") for entry in found.split("\0") if entry}
