"""The default branch, as a lander moves it: only forwards, and only from where it was checked."""

import time
from collections.abc import Callable

from dibs.runner.git import GitError
from dibs.runner.worktrees.repository import RETRY_SECONDS, Branch, Published, Repository


class PushRefused(GitError):
    """The branch is where it was, and will not take the commit."""


class Trunk:
    def __init__(self, repository: Repository, name: str, gives_up: Callable[[], bool]) -> None:
        """`name` is the project's default branch, if it has one."""
        self._repository = repository
        self._name = name
        self._gives_up = gives_up

    def published(self) -> Published:
        return self._repository.published(self._gives_up, self._name)

    def has_left(self, base: Branch) -> bool:
        return self.published().default != base

    def advance(self, base: Branch, commit: str, gives_up: Callable[[], bool]) -> bool:
        """False if the branch has moved meanwhile, perhaps by a push whose answer was lost."""
        repository, complaint = self._repository, "The remote rejected the push."
        try:
            if not repository.remote:
                repository.fast_forward(base, commit)
                return True
            if repository.push(Branch(base.name, commit), gives_up):
                return True
        except GitError as error:
            complaint = str(error)
        # A push that loses a race for the branch's lock is refused in the words of any other.
        for pause in (0, RETRY_SECONDS):
            time.sleep(pause)
            if self.has_left(base):
                return False
        raise (GitError if gives_up() else PushRefused)(complaint)

    def arrival_of(self, commit: str, tip: str) -> str:
        """The first commit that the branch pointed at with this one in it."""
        git, span = self._repository.git, f"{commit}..{tip}"
        descendants = set(git("rev-list", "--ancestry-path", span).split())
        line = [
            each for each in git("rev-list", "--first-parent", span).split() if each in descendants
        ]
        return line[-1] if line and git.resolve(f"{line[-1]}^") != commit else commit
