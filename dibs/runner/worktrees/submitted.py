"""Finding the commit that an author handed in, for its reviewer and its lander."""

import re
from collections.abc import Callable

from dibs.runner.worktrees.repository import Branch, Published, Repository

HASH = re.compile(r"[0-9a-f]{7,64}")


def pushed_commit(
    repository: Repository,
    published: Published,
    commit: str,
    branch: str,
    gives_up: Callable[[], bool],
) -> str:
    """Its full name, once it is here with its history. Empty if the remote never had it."""
    likely = [published.default]
    if branch in published.tips:
        likely.append(Branch(branch, published.tips[branch]))
    repository.fetch(likely, gives_up)
    git = repository.git
    if any(not git.succeeds("merge-base", likely[0].commit, each.commit) for each in likely[1:]):
        repository.deepen(published.default, gives_up)
    if not HASH.fullmatch(commit := commit.lower()):
        return ""
    found = local_commit(repository, commit)
    if not repository.remote or (found and any(git.contains(b.commit, found) for b in likely)):
        return found
    # It is on another branch, or its own has since been rewritten or deleted.
    repository.fetch_all(gives_up)
    repository.deepen(published.default, gives_up)
    if not (found := local_commit(repository, commit)):
        repository.fetch_commit(commit, gives_up)
        return local_commit(repository, commit)
    return found if repository.was_pushed(found, gives_up) else ""


def local_commit(repository: Repository, commit: str) -> str:
    """A hash, and never a branch or a tag that is named like one."""
    if not HASH.fullmatch(commit := commit.lower()):
        return ""
    found = repository.git.resolve(f"{commit}^{{commit}}")
    return found if found.startswith(commit) else ""
