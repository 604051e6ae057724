"""Where an attempt starts, and the branch that it works on.

A name from the server is only ever looked up. The runner writes to no branch but those that it
names itself, such as `dibs/WEB-12-3f9a1c`. The random part keeps two servers' WEB-12 apart.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dibs.client import types
from dibs.runner.git import Git
from dibs.runner.worktrees.repository import (
    USUAL_DEFAULTS,
    Branch,
    LocalBranch,
    Published,
    Repository,
)

RUNNERS_BRANCH = re.compile(r"(?P<root>dibs[/-](?P<task>[\w-]+?)-[0-9a-f]{6})(-[0-9a-f]{7})?")
MOST_CONSIDERED = 10


@dataclass(frozen=True)
class Start:
    default: Branch
    commit: str
    branch: str
    """Where the work is to be published."""
    local_branch: str
    """What the worktree checks out: the same, unless that is in use."""


def short_name(task_id: str) -> str:
    return re.sub(r"[^\w-]", "-", task_id.removeprefix("bug:"), flags=re.ASCII)


def beside(branch: str, suffix: str) -> str:
    """Another name, under which the task's next holders will find the work too."""
    match = RUNNERS_BRANCH.fullmatch(branch)
    assert match
    return f"{match['root']}-{suffix[:7]}"


def find_start(
    repository: Repository,
    task: types.Task,
    default_branch: str,
    unsaved: Mapping[str, str],
    gives_up: Callable[[], bool],
) -> Start:
    """`unsaved` has the local branches that agents are still on, with their last saved commits."""
    git, name = repository.git, short_name(task["task_id"])
    published, local = repository.published(gives_up, default_branch), repository.local_branches()
    attempts = _since_last_review(task["attempts"])
    kept = {**_kept_here(local, attempts), **unsaved}
    tips = dict(published.tips) if repository.remote else {**published.tips, **unsaved}
    named, related = _names(name, attempts, published, [*tips, *kept])

    pushed = [Branch(each, tips[each]) for each in (*named, *related) if each in tips]
    repository.fetch([published.default, *pushed], gives_up)
    found = [
        Branch(each, place[each])
        for each in (*named, *related)
        for place in (tips, kept if _task_of(each) else {})
        if each in place
    ]
    was_reviewed = any(attempt["state"] == "completed" for attempt in attempts)
    if was_reviewed and not any(each.name in named for each in found):
        found = []  # Its branch was deleted, and what older attempts left is no substitute.
    default = published.default.commit
    if any(not git.succeeds("merge-base", default, each.commit) for each in found):
        repository.deepen(published.default, gives_up)
    # Heartbeats name whatever branch a checkout is on, though it may have no work.
    found = [
        each for each in found if _task_of(each.name) or not _is_merged(git, each.commit, default)
    ]
    earlier = _furthest(git, found)
    if earlier and _is_merged(git, earlier.commit, default):
        earlier = None

    commit = (earlier or published.default).commit
    if earlier and _task_of(earlier.name):
        branch = earlier.name
    else:  # A branch called `dibs` leaves no room for a folder of that name.
        prefix = "dibs-" if "dibs" in (*tips, *local) else "dibs/"
        branch = f"{prefix}{name}-{os.urandom(3).hex()}"
    is_free = branch not in unsaved and _may_move(git, local.get(branch), commit)
    local_branch = branch if is_free else beside(branch, os.urandom(4).hex())
    return Start(
        published.default, commit, branch if repository.remote else local_branch, local_branch
    )


def _since_last_review(attempts: Sequence[types.Record]) -> list[types.Record]:
    """Newest first."""
    recent = []
    for attempt in reversed(attempts):
        recent.append(attempt)
        if attempt["state"] == "completed":
            break
    return recent


def _kept_here(
    local: Mapping[str, LocalBranch], attempts: Sequence[types.Record]
) -> dict[str, str]:
    """Work that could not be pushed. A branch with an upstream is the user's own copy."""
    recorded = {attempt["commit"] for attempt in attempts}
    return {
        name: branch.commit
        for name, branch in local.items()
        if _task_of(name) and (branch.commit in recorded or not branch.has_upstream)
    }


def _names(
    task: str, attempts: Sequence[types.Record], published: Published, existing: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The branches that attempts named, newest first, and those that were pushed beside them."""
    trunks = (published.default.name, *USUAL_DEFAULTS)
    given = dict.fromkeys(attempt["branch"] for attempt in attempts if attempt["branch"])
    usable = [each for each in given if each not in trunks and _task_of(each) in ("", task)]
    named = [each for each in usable if each in existing][:MOST_CONSIDERED]
    roots = {_root_of(each) for each in usable} - {""}
    related = [each for each in dict.fromkeys(existing) if _root_of(each) in roots]
    return named, [each for each in related if each not in named][:MOST_CONSIDERED]


def _furthest(git: Git, branches: Sequence[Branch]) -> Branch | None:
    """The first, moved on to any other of the task's that has all of it and more."""
    if not branches:
        return None
    name, commit = branches[0]
    for other in branches[1:]:
        if _task_of(other.name) and git.contains(other.commit, commit):
            commit = other.commit
    return Branch(name, commit)


def _is_merged(git: Git, commit: str, default: str) -> bool:
    """Also by a squash or a rebase, after which merging it again would change nothing."""
    if git.contains(default, commit):
        return True
    return git("merge-tree", "--write-tree", default, commit, check=False) == git.tree_of(default)


def _may_move(git: Git, branch: LocalBranch | None, commit: str) -> bool:
    if branch is None:
        return True
    is_in_use = branch.is_checked_out or branch.has_upstream
    return not is_in_use and git.contains(commit, branch.commit)


def _task_of(branch: str) -> str:
    match = RUNNERS_BRANCH.fullmatch(branch)
    return match["task"] if match else ""


def _root_of(branch: str) -> str:
    match = RUNNERS_BRANCH.fullmatch(branch)
    return match["root"] if match else ""
