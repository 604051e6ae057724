"""One commit that has all of an agent's work, whatever state it left its worktree in.

The commit descends from the one that the attempt began at, so it never needs a forced push.
"""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dibs.runner.git import Git
from dibs.runner.mirror import Mirror, is_beyond_git
from dibs.runner.worktrees.secret_files import new_secrets

LARGEST_BYTES = 100 * 1024 * 1024  # GitHub refuses a push that has a larger file.


class Prepared(NamedTuple):
    """A worktree as its agent found it, with what the set-up wrote."""

    head: str
    tree: str
    left_alone: Collection[str] = ()
    """Ignored or unfit for a commit then, and so whatever becomes of .gitignore."""


class Committed(NamedTuple):
    commit: str
    left_out: Collection[str] = ()


def as_prepared(git: Git) -> Prepared:
    with _mirror(git) as mirror:
        status = mirror.status()
        mirror.left_alone = {path for state, path in status if state == "!!"} | _unfit(git, status)
        return Prepared(git.head(), mirror.tree(status), sorted(mirror.left_alone))


def commit_work(
    git: Git, prepared: Prepared, *, start: str, default: str, branch: str, message: str
) -> Committed:
    """It moves no ref. `branch` is the one that the agent was given."""
    with _mirror(git) as mirror:
        status = mirror.status()
        mirror.left_alone = set(prepared.left_alone)
        unfit = {path for path in _unfit(git, status) if not mirror.is_left_alone(path)}
        mirror.left_alone |= unfit
        files = mirror.tree(status)

        head, tip = git.head(), git.resolve(f"refs/heads/{branch}")
        tree = _without_setup(mirror.git, files, prepared)
        if tip and head != tip and _has_no_work(git, head, tree, [default, tip]):
            head, tree = tip, _without_setup(mirror.git, git.tree_of(tip), prepared)
        if barred := _barred(git, tree, start, default):
            before = git.changes(tree, start)
            tree = mirror.git.overlay(tree, {path: before[path] for path in barred})

    tips = [each for each in (head, git.resolve("MERGE_HEAD"), tip, start) if each]
    if _ever_had_barred(git, tips, start, default):
        tips = [start, git("merge-base", default, *tips, check=False) or start]
    parents = _independent(git, tips)
    left_out = sorted(barred | unfit | _changed_submodules(git))
    if len(parents) == 1 and git.tree_of(parents[0]) == tree:
        return Committed(parents[0], left_out)
    return Committed(git.commit(tree, *parents, message=message), left_out)


@contextmanager
def _mirror(git: Git) -> Iterator[Mirror]:
    with tempfile.TemporaryDirectory(prefix="dibs-", dir=git.folder) as scratch:
        assert git.folder
        yield Mirror(git, git.folder, Path(scratch, "index"))


def _unfit(git: Git, status: Collection[tuple[str, str]]) -> set[str]:
    """What is not even read. Git lists another repository as a folder."""
    untracked = (path for state, path in status if state == "??")
    return {
        path
        for path in untracked
        if path.endswith("/") or is_beyond_git(git.root / path, LARGEST_BYTES)
    }


def _barred(git: Git, tree: str, start: str, default: str) -> set[str]:
    """The paths at which a tree has gained what must not be pushed: a secret, or a huge file."""
    changes = git.changes(start, tree)
    if not changes:
        return set()
    objects = (entry.split()[1] for entry in changes.values())
    sizes = git("cat-file", "--batch-check=%(objectsize)", lines=objects).split("\n")
    sized = zip(changes, sizes, strict=True)
    huge = {path for path, size in sized if size.isdigit() and int(size) > LARGEST_BYTES}
    if huge:
        huge &= git.changes(default, tree).keys()
    return huge | new_secrets(git, tree, start, default)


def _changed_submodules(git: Git) -> set[str]:
    """A commit has only a pointer to each, and the runner pushes none of them."""
    if not (git.root / ".gitmodules").exists():
        return set()
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=none", "-unormal")
    paths = (entry[3:] for entry in git("status", *options).split("\0") if entry[:2] != "??")
    return {path for path in paths if path and (git.root / path / ".git").exists()}


def _without_setup(git: Git, tree: str, prepared: Prepared) -> str:
    """Undo what the set-up wrote, where the agent has not written over it."""
    undoing = git.changes(prepared.tree, prepared.head)
    edited = git.changes(prepared.tree, tree) if undoing else {}
    return git.overlay(tree, {path: old for path, old in undoing.items() if path not in edited})


def _has_no_work(git: Git, head: str, tree: str, known: Collection[str]) -> bool:
    """Whether the agent has merely gone to look at another commit."""
    is_clean = bool(head) and git.tree_of(head) == tree
    return is_clean and any(git.contains(commit, head) for commit in known)


def _ever_had_barred(git: Git, tips: Collection[str], start: str, default: str) -> bool:
    if set(tips) == {start}:
        return False
    commits = git("rev-list", *tips, "--not", start, default).split()
    return any(_barred(git, commit, start, default) for commit in commits)


def _independent(git: Git, commits: Collection[str]) -> list[str]:
    """Those that no other contains, in the order given."""
    distinct = list(dict.fromkeys(commits))
    needed = git("merge-base", "--independent", *distinct).split() if distinct[1:] else distinct
    return [commit for commit in distinct if commit in needed]
