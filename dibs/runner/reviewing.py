"""The worktree of a review: the commit that was handed in, of which nothing is saved or pushed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dibs.client import DibsError
from dibs.runner.workplace import Workplace
from dibs.runner.worktrees.submitted import local_commit, pushed_commit
from dibs.runner.worktrees.throwaway import Throwaway


class NothingToReview(DibsError):
    """Only a person can get the work to where a reviewer sees it."""


class ReviewPlace(Workplace):
    def __init__(
        self, place: Throwaway, task: Mapping[str, Any], is_stopped: Callable[[], bool]
    ) -> None:
        self.folder, self.locks = place.folder, place.locks
        self._place = place
        repository = place.repository
        published = repository.published(is_stopped, task["default_branch"] or "")
        self._default, branch = published.default.commit, task["branch"] or ""
        wanted = task["commit"] or (published.tips.get(branch, "") if branch else self._default)
        self._commit = pushed_commit(repository, published, wanted, branch, is_stopped)
        self._commit = self._commit or local_commit(repository, wanted)
        if not self._commit:
            what = f"commit {wanted}" if wanted else f"branch {branch}"
            raise NothingToReview(f"The {what} was never pushed, so it cannot be reviewed.")
        base = repository.git("merge-base", self._default, self._commit, check=False)
        self._base = base or self._default
        place.check_out(self._commit)

    def briefing(self) -> dict[str, object]:
        return {"commit": self._commit, "base_commit": self._base}

    @contextmanager
    def on_default_branch(self) -> Iterator[bool]:
        self._place.check_out(self._default)
        yield True
        self._place.check_out(self._commit)
