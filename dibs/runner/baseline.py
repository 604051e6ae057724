"""A worktree as an attempt found it, against which its edits are told from everyone else's."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dibs.runner.git import Git
from dibs.runner.history import History
from dibs.runner.mirror import Mirror, copy_index, is_beyond_git

# An untracked file is copied into git's store, so that it can be put back. Not so one this large.
LARGEST_BYTES = 50 * 1024 * 1024
# What shows that an operation is half done, and the command that ends it and leaves the files be.
OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply/rebasing": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}


class Baseline:
    """Taking one changes no file, ref or index. It keeps its own files in `scratch`."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.git = git = Git(root)
        self.folder = Path(git("rev-parse", "--absolute-git-dir"))
        self.scratch = Path(tempfile.mkdtemp(dir=scratch))
        self.head, self.branch = git.head(), git.branch()
        self.operations = self.operations_now()
        self.history = History(git)
        self.saved_index = copy_index(self.folder, self.scratch / "saved")
        self.staged = self.staged_now()
        self.mirror = Mirror(git, self.folder, self.scratch / "mirror")
        self.mirror.left_alone = set(self._paths_to_leave_alone())
        self.files = self.mirror.tree()
        self.submodules = [Baseline(path, scratch) for path in self._submodule_roots()]

    def has_changed(self) -> bool:
        """Whether there is a new commit or an edit. A pull or a switch of branch is neither."""
        if self.history.has_grown() or any(each.has_changed() for each in self.submodules):
            return True
        files, head = self.mirror.tree(), self.git.head()
        edited = set(self.git.changes(self.files, files))
        if head != self.head:
            edited &= self.git.changes(self.git.tree_of(head), files).keys()
        return bool(edited)

    def staged_now(self) -> str:
        """A tree of what is staged, or nothing while the index has conflicts."""
        index = copy_index(self.folder, self.scratch / "staged")
        return self.git.with_index(index)("write-tree", check=False)

    def operations_now(self) -> list[str]:
        marks = (mark for mark in OPERATIONS if (self.folder / mark).exists())
        return list(dict.fromkeys(OPERATIONS[mark] for mark in marks))

    def _paths_to_leave_alone(self) -> Iterator[str]:
        """What is ignored stays so whatever becomes of .gitignore. So does the runner's own log."""
        status = self.mirror.status()
        yield from (path for state, path in status if state == "!!")
        untracked = [path for state, path in status if state == "??"]
        if not untracked:
            return
        being_written = {(each.st_dev, each.st_ino) for each in _being_written()}
        for path in untracked:
            full = self.git.root / path
            with suppress(OSError):
                stat = full.lstat()
                busy = (stat.st_dev, stat.st_ino) in being_written
                if busy or is_beyond_git(full, LARGEST_BYTES):
                    yield path

    def _submodule_roots(self) -> list[Path]:
        if not (self.git.root / ".gitmodules").exists():
            return []
        entries = self.git("ls-files", "--stage", "-z").split("\0")
        paths = (entry.partition("\t")[2] for entry in entries if entry.startswith("160000"))
        roots = (self.git.root / path for path in paths)
        return [root for root in roots if (root / ".git").exists()]


def _being_written() -> Iterator[os.stat_result]:
    """The runner's own streams and, on Linux, what any process has open to write, as `tee` has."""
    yield from map(os.fstat, (1, 2))
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & 0o200:
                        yield link.stat()
