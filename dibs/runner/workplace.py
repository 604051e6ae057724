"""The checkout in which an attempt works: what it changed there, and clearing up after it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dibs import files
from dibs.plugin.checkout import Checkout
from dibs.runner.baseline import Baseline
from dibs.runner.git import Git, GitError
from dibs.runner.history import ATTEMPTS
from dibs.runner.leftovers import Leftovers
from dibs.runner.worktrees.branches import short_name

FULL_DISK_BYTES = 8 * 1024 * 1024
SHARED = "Another `dibs run` is working in this checkout. Give each runner a worktree."


class Clearance(NamedTuple):
    remark: str = ""
    branch: str | None = None
    """Where the attempt's commits are, if they had to be moved."""
    is_clear: bool = True


class SavedWork(NamedTuple):
    """What is recorded of an attempt. What is None is left as the server has it."""

    branch: str | None = None
    commit: str | None = None
    diffstat: str | None = None
    remark: str = ""
    fault: str = ""
    """Why it could not be committed or pushed."""
    is_saved: bool = True


class Workplace:
    """A folder outside git, where nothing is known of changes and nothing is moved."""

    is_own = False
    """Whether it is the attempt's own, so that the runner commits what is left there."""
    branch = ""
    """The one that the runner has chosen for the work."""
    locks: Sequence[int] = ()
    """Descriptors to keep open for as long as any command may write here."""

    def __init__(self) -> None:
        self.folder = Path.cwd()

    def begin(self, *, was_set_up: bool) -> None:
        """From here on, changes are the agent's."""

    def briefing(self) -> dict[str, object]:
        """What the agent's task is to say of this folder."""
        return {}

    @contextmanager
    def on_default_branch(self) -> Iterator[bool]:
        """For the length of the block, if it can be and is not there already."""
        yield False

    def save(self, may_advance: Callable[[], bool], is_stopped: Callable[[], bool]) -> SavedWork:
        return SavedWork()

    def fault(self) -> str:
        """Why no work could succeed here, if none could."""
        with suppress(OSError):
            if shutil.disk_usage(self.folder).free < FULL_DISK_BYTES:
                return f"The disk of {self.folder} is full."
        return ""

    def why_unfit(self) -> str:
        """Why the work cannot go to review, whatever its agent says."""
        return ""

    def why_untouched(self, *, is_checked: bool = False) -> str:
        """Empty if there is work, or may be, or if a check is the better judge of that."""
        return ""

    def finished_commit(self) -> str | None:
        """For `complete`, where the runner has saved and recorded nothing itself."""
        return None

    def has_loose_ends(self) -> bool:
        """Whether there are commits, from which `clear` must part the other edits for a check."""
        return False

    @contextmanager
    def checking(self) -> Iterator[str | None]:
        """Gives the commit whose files these are. What the block writes is not the agent's."""
        yield None

    def clear(self, task_id: str, *, finished: bool) -> Clearance:
        return Clearance()


class GitWorkplace(Workplace):
    def __init__(self, root: Path, scratch: Path, mark: Path) -> None:
        super().__init__()
        self._take_baseline = partial(Baseline, root, scratch)
        self._before = self._take_baseline()
        self._mark = mark
        self._had_neighbours = _has_neighbours(mark)

    def begin(self, *, was_set_up: bool) -> None:
        if was_set_up:
            self._before = self._take_baseline()

    def why_untouched(self, *, is_checked: bool = False) -> str:
        return "" if self._before.has_changed() else "made no commit and changed no file"

    def finished_commit(self) -> str | None:
        head = self._before.git.head()
        return head if head != self._before.head and self._before.history.has_grown() else None

    def has_loose_ends(self) -> bool:
        return self._before.history.has_grown()

    @contextmanager
    def checking(self) -> Iterator[str | None]:
        before = self._before
        git, mirror = before.git, before.mirror
        files, head = mirror.tree(), git.head()
        edited = git.changes(before.files, files)
        uncommitted = git.changes(git.tree_of(head), files)
        is_committed = not (uncommitted.keys() & edited or git("status", "--porcelain", "-uno"))
        yield head if head and is_committed else None
        mirror.left_alone |= set(mirror.unfollowed(mirror.status())) - edited.keys()

    def clear(self, task_id: str, *, finished: bool) -> Clearance:
        """Put aside an unfinished attempt's work, or what a finished one left out of its commits.

        Where a finished attempt made neither a commit nor a branch, its edits are the result.
        """
        before = self._before
        try:
            if finished and before.git.branch() == before.branch and not before.history.has_grown():
                return Clearance()
            if self._had_neighbours or _has_neighbours(self._mark):  # Whose is which edit?
                if finished or self.why_untouched():
                    return Clearance()
                raise GitError(SHARED)
            return _put_aside(before, short_name(task_id), keep_commits=finished)
        except (GitError, OSError) as error:
            remark = f"Its changes could not be put aside, and are in {before.git.root}. {error}"
            return Clearance(remark, is_clear=False)
        finally:
            with suppress(OSError):  # Git removes a folder that it has emptied.
                self.folder.mkdir(parents=True, exist_ok=True)
                os.chdir(self.folder)


@contextmanager
def workplace(checkout: Checkout) -> Iterator[Workplace]:
    if not git_sees_work(checkout):
        yield Workplace()
        return
    mark = Path(checkout.folder, ATTEMPTS, os.urandom(6).hex())
    with tempfile.TemporaryDirectory(prefix="dibs-") as scratch, ExitStack() as stack:
        stack.callback(files.remove, str(mark))
        with suppress(OSError), checkout.lock():
            stack.enter_context(files.FileLock(str(mark)))
        yield GitWorkplace(Path(checkout.root), Path(scratch), mark)


def git_sees_work(checkout: Checkout) -> bool:
    """It sees none in a folder that it ignores, as under a home that is a repository."""
    if not checkout.git_folder:
        return False
    here = checkout.subfolder
    return here == "." or not Git(Path(checkout.root))("check-ignore", "--", here, check=False)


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
