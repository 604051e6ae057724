"""The checkout in which an attempt works: what it changed there, and clearing up after it."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dibs import files
from dibs.plugin.checkout import Checkout
from dibs.runner.baseline import Baseline
from dibs.runner.git import Git, GitError
from dibs.runner.history import ATTEMPTS
from dibs.runner.leftovers import Leftovers

SHARED = "Another `dibs run` is working in this checkout. Give each runner a worktree."


class Clearance(NamedTuple):
    remark: str = ""
    branch: str | None = None
    """Where the attempt's commits are, if they had to be moved."""
    is_clear: bool = True


class Workplace:
    """A folder outside git, where nothing is known of changes and nothing is moved."""

    def is_untouched(self) -> bool:
        return False

    def clear(self, task_id: str, *, finished: bool) -> Clearance:
        return Clearance()


class GitWorkplace(Workplace):
    def __init__(self, before: Baseline, mark: Path) -> None:
        self._before = before
        self._folder = Path.cwd()
        self._mark = mark
        self._had_neighbours = _has_neighbours(mark)

    def is_untouched(self) -> bool:
        return not self._before.has_changed()

    def clear(self, task_id: str, *, finished: bool) -> Clearance:
        """Put aside an unfinished attempt's work, or what a finished one left out of its commits.

        Where a finished attempt made neither a commit nor a branch, its edits are the result.
        """
        before = self._before
        try:
            if finished and before.git.branch() == before.branch and not before.history.has_grown():
                return Clearance()
            if self._had_neighbours or _has_neighbours(self._mark):  # Whose is which edit?
                if finished or self.is_untouched():
                    return Clearance()
                raise GitError(SHARED)
            name = re.sub(r"[^\w-]", "-", task_id.removeprefix("bug:"))
            return _put_aside(before, name, keep_commits=finished)
        except (GitError, OSError) as error:
            remark = f"Its changes could not be put aside, and are in {before.git.root}. {error}"
            return Clearance(remark, is_clear=False)
        finally:
            with suppress(OSError):  # Git removes a folder that it has emptied.
                self._folder.mkdir(parents=True, exist_ok=True)
                os.chdir(self._folder)


@contextmanager
def workplace(checkout: Checkout) -> Iterator[Workplace]:
    """In a folder that git ignores, as under a home that is a repository, git sees no work."""
    if not checkout.git_folder or _is_ignored(checkout):
        yield Workplace()
        return
    mark = Path(checkout.folder, ATTEMPTS, os.urandom(6).hex())
    with tempfile.TemporaryDirectory(prefix="dibs-") as scratch, ExitStack() as stack:
        stack.callback(files.remove, str(mark))
        with suppress(OSError), checkout.lock():
            stack.enter_context(files.FileLock(str(mark)))
        yield GitWorkplace(Baseline(Path(checkout.root), Path(scratch)), mark)


def _is_ignored(checkout: Checkout) -> bool:
    here = os.path.relpath(os.path.realpath("."), checkout.root)
    return here != "." and bool(Git(Path(checkout.root))("check-ignore", "--", here, check=False))


def _has_neighbours(mark: Path) -> bool:
    """Whether another attempt is running in the same worktree."""
    return any(files.is_locked(str(other)) for other in mark.parent.glob("*") if other != mark)


def _put_aside(before: Baseline, name: str, *, keep_commits: bool) -> Clearance:
    remarks = [
        f"In {os.path.relpath(submodule.git.root, before.git.root)}: {remark}"
        for submodule in before.submodules
        if (remark := _put_aside(submodule, name, keep_commits=keep_commits).remark)
    ]
    leftovers = Leftovers(before, name)
    leftovers.put_aside(keep_commits=keep_commits)
    if leftovers.branch:
        what = "What it left uncommitted is" if keep_commits else "Its changes are"
        remarks.insert(0, f"{what} put aside on the local branch {leftovers.branch}.")
    return Clearance(" ".join(remarks), leftovers.branch if leftovers.moved_commits else None)
