"""The worktree of one attempt: making it, saving and publishing its work, and removing it."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dibs.client import types
from dibs.runner.git import GitError
from dibs.runner.workplace import SavedWork, Workplace
from dibs.runner.worktrees import branches, committing, merging
from dibs.runner.worktrees.records import Record, Records
from dibs.runner.worktrees.repository import HEADS, Branch, Repository
from dibs.runner.worktrees.subjects import subject

DIFFSTAT = ("-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100,70,30")
PATHS_NAMED = 10
# How long a runner that is told to stop still waits for a push.
PARTING_SECONDS = 60


class Worktree(Workplace):
    is_own = True

    def __init__(
        self,
        repository: Repository,
        record: Record,
        *,
        subfolder: str = ".",
        sent_back: Sequence[str] = (),
        merges_default: bool = False,
        locks: Sequence[int] = (),
    ) -> None:
        self.root = Path(record.path)
        self.folder = self.root / subfolder
        self.branch = record.branch
        self.locks = locks
        self._repository = repository
        self._record = record
        self._records = Records(repository)
        self._git = repository.worktree(self.root)
        self._sent_back = sent_back
        self._merges_default = merges_default
        self._conflicts: list[str] = []
        self._diffstat = ""
        self._base = record.default_commit
        self._has_work = record.start != record.default_commit or bool(record.commit)

    def create(self) -> None:
        self._records.write(self._record)
        self._check_out(self._record.start, self._record.local_branch)
        self._merge_default()

    def briefing(self) -> dict[str, object]:
        """An earlier attempt may have left the markers of its own merge."""
        conflicts = sorted({*self._conflicts, *self._unresolved(self._record.start)})
        return {"conflicts": conflicts} if conflicts else {}

    def begin(self, *, was_set_up: bool) -> None:
        record = self._record
        if was_set_up:
            record.prepared_head, record.prepared, left_alone = committing.as_prepared(self._git)
            record.prepared_head = record.conflicted or record.prepared_head
            record.left_alone = list(left_alone)
        else:
            record.prepared_head = record.prepared = record.start
        self._records.write(record)

    @contextmanager
    def on_default_branch(self) -> Iterator[bool]:
        record = self._record
        if (record.commit or record.start) == record.default_commit:
            yield False
            return
        self._check_out(record.default_commit)
        yield True
        self._git("symbolic-ref", "HEAD", HEADS + record.local_branch)
        self._git.reset_hard()
        self._merge_default()

    def save(self, may_advance: Callable[[], bool], is_stopped: Callable[[], bool]) -> SavedWork:
        """`may_advance` says whether the task's branch is still this attempt's to push to."""
        record, git = self._record, self._repository.git
        try:
            default = self._repository.latest(Branch(record.default_branch, record.default_commit))
            self._commit(default)
            self._base = base = git("merge-base", record.commit, default, check=False) or default
            self._diffstat = git(*DIFFSTAT, base, record.commit)
        except (GitError, OSError) as error:
            fault = f"Its work could not be committed, and is kept in {self.root}. {error}"
            return SavedWork(record.branch, fault=fault, is_saved=False)
        work = SavedWork(
            record.local_branch, record.commit, self._diffstat, self._left_out_remark()
        )
        self._has_work = base != record.commit
        if not self._has_work:
            return work._replace(branch="", commit="")
        if record.is_pushed or not self._repository.remote:
            return work._replace(branch=record.branch)
        try:
            return self._push(work, may_advance(), _some_time_after(is_stopped))
        except GitError as error:
            kept = f"is kept on the local branch {record.local_branch}"
            return work._replace(fault=f"Its work could not be pushed, and {kept}. {error}")

    def why_unfit(self) -> str:
        record = self._record
        is_unmerged = record.conflicted and record.commit == record.start
        if paths := self._conflicts if is_unmerged else sorted(self._unresolved(record.commit)):
            return f"left conflicts with {record.default_branch} unresolved, in {_some(paths)}"
        return ""

    def why_untouched(self, *, is_checked: bool = False) -> str:
        record, git = self._record, self._repository.git
        if not self._diffstat:
            return f"changed no file: its branch has nothing beyond {record.default_branch}"
        # The same files on a newer base are another change: a conflict decided for this side.
        comparable = (
            commit
            for commit in self._sent_back
            if not self._merges_default or git.contains(commit, self._base)
        )
        sent_back = [git.resolve(f"{commit}^{{tree}}") for commit in comparable]
        if sent_back and git.tree_of(record.commit) in sent_back:
            return "changed no file: its branch is still as it was sent back"
        if self._merges_default and not is_checked and self._is_only_merged():
            return f"changed no file: its branch has only had {record.default_branch} merged in"
        return ""

    @contextmanager
    def checking(self) -> Iterator[str]:
        self._check_out(self._record.commit)
        yield self._record.commit

    def close(self, *, is_recorded: bool) -> None:
        """Remove all that is safe elsewhere. The rest stays, for a later runner to see to."""
        record = self._record
        if record.prepared and not record.commit:
            return
        self._remove()
        if record.is_pushed or not self._has_work:
            self._repository.delete_branch(
                Branch(record.local_branch, record.commit or record.start)
            )
        if is_recorded or not record.commit:
            self._records.remove(record.name)

    def _check_out(self, commit: str, branch: str = "") -> None:
        """Afresh, so that no file is there but the commit's."""
        if self.root.exists():
            self._remove()
        self._repository.add_worktree(self.root, commit, branch)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _merge_default(self) -> None:
        """For work that did not land. A conflict is left in the files, for the agent."""
        record, git = self._record, self._git
        if not self._merges_default or git.contains(git.head(), record.default_commit):
            return
        self._conflicts = merging.begin_merge(git, record.default_commit)
        if self._conflicts:
            record.conflicted = merging.conflicted_tree(git)
        else:
            message = f"Merge {record.default_branch} into {record.branch}"
            merging.conclude_merge(git, record.default_commit, message)

    def _unresolved(self, commit: str) -> set[str]:
        """The files that have gained a conflict's markers since the work was sent back."""
        git, default = self._repository.git, self._base
        has_come_back = self._sent_back or self._merges_default
        if not (has_come_back and git("rev-list", "-1", "--merges", f"{default}..{commit}")):
            return set()
        earlier = (merging.marked(git, each) for each in (default, *self._sent_back))
        return merging.marked(git, commit).difference(*earlier)

    def _is_only_merged(self) -> bool:
        git = self._repository.git
        merged = ("merge-tree", "--write-tree", self._base)
        trees = (git(*merged, commit, check=False) for commit in self._sent_back)
        return git.tree_of(self._record.commit) in trees

    def _commit(self, default: str) -> None:
        record, ref = self._record, HEADS + self._record.local_branch
        if record.commit:
            return
        done = committing.Committed(record.start)
        if record.prepared:
            if not self.root.exists():  # Its commits are all that is left.
                self._repository.remove_worktree(self.root)
                self._repository.add_worktree(self.root, self._repository.git.resolve(ref))
            done = committing.commit_work(
                self._git,
                committing.Prepared(record.prepared_head, record.prepared, record.left_alone),
                start=record.start,
                default=default,
                branch=record.local_branch,
                message=record.message,
            )
            # A merge that nobody has worked on is not kept, so the next attempt makes it afresh.
            is_as_merged = record.conflicted and self._git.tree_of(done.commit) == record.conflicted
            if is_as_merged and merging.unmerged(self._git):
                done = done._replace(commit=record.start)
        # An agent that was killed inside git leaves this, and no one else writes to the branch.
        (self._repository.folder / f"{ref}.lock").unlink(missing_ok=True)
        self._repository.git("update-ref", "-m", "dibs run: saved", ref, done.commit)
        record.commit, record.left_out = done.commit, list(done.left_out)
        self._records.write(record)

    def _push(self, work: SavedWork, may_advance: bool, gives_up: Callable[[], bool]) -> SavedWork:
        push, name, remark = self._repository.push, self._record.branch, work.remark
        commit = self._record.commit
        if not (may_advance and push(Branch(name, commit), gives_up)):
            taken, name = name, branches.beside(name, commit)
            if not push(Branch(name, commit), gives_up):
                raise GitError(f"Both {taken} and {name} have another's commits.")
            remark = f"{remark} Its work is on {name}, since {taken} is another's.".strip()
        self._record.branch, self._record.is_pushed = name, True
        with suppress(OSError):
            self._records.write(self._record)
        return work._replace(branch=name, remark=remark)

    def _left_out_folder(self) -> Path:
        return self.root.parent.with_name("left-out") / self.root.name

    def _left_out_remark(self) -> str:
        if not (paths := self._record.left_out):
            return ""
        why = "as secret, huge or another repository"
        return f"Not committed, {why}: {_some(paths)} (kept in {self._left_out_folder()})."

    def _remove(self) -> None:
        for path in self._record.left_out:
            source, target = self.root / path, self._left_out_folder() / path
            if os.path.lexists(source) and not os.path.lexists(target):
                self._left_out_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, target)
        self._repository.remove_worktree(self.root)


def plan(
    repository: Repository,
    grant: types.Grant,
    *,
    login: str,
    token: str,
    default_branch: str,
    gives_up: Callable[[], bool],
) -> Record:
    task, generation = grant["task"], grant["lease"]["generation"]
    in_use = (each for each in Records(repository) if each.has_worktree)
    unsaved = {each.local_branch: each.commit or each.start for each in in_use}
    start = branches.find_start(repository, task, default_branch, unsaved, gives_up)
    name = branches.short_name(task["task_id"])
    return Record(
        path=str(repository.new_worktree_path(name)),
        login=login,
        task_id=task["task_id"],
        generation=generation,
        token=token,
        message=subject(name, task["title"]),
        default_branch=start.default.name,
        default_commit=start.default.commit,
        start=start.commit,
        branch=start.branch,
        local_branch=start.local_branch,
    )


def commits_sent_back(task: types.Task) -> list[str]:
    """The task is open again, so whatever went to review has come back."""
    reviewed = (each["commit"] or "" for each in task["attempts"] if each["state"] == "completed")
    return [commit for commit in reviewed if re.fullmatch(r"[0-9a-f]+", commit)]


def _some(paths: Sequence[str]) -> str:
    return ", ".join(paths[:PATHS_NAMED]) + (" and more" if paths[PATHS_NAMED:] else "")


def _some_time_after(is_stopped: Callable[[], bool]) -> Callable[[], bool]:
    running_at = time.monotonic()

    def has_passed() -> bool:
        nonlocal running_at
        if not is_stopped():
            running_at = time.monotonic()
        return time.monotonic() - running_at > PARTING_SECONDS

    return has_passed
