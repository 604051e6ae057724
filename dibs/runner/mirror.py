"""A worktree's files as a tree, made without changing the worktree's own index."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from dibs.runner.git import Git

# For each path that differs from the last commit, its two letters in `git status`.
Status = Collection[tuple[str, str]]


class Mirror:
    def __init__(self, git: Git, git_folder: Path, index: Path) -> None:
        self.git = git.with_index(copy_index(git_folder, index))
        """Its index follows the files, tracked or not."""
        self.left_alone: set[str] = set()
        """Files, and folders with a final slash, that it does not follow."""

    def status(self) -> Status:
        options = ("--no-renames", "--ignore-submodules=dirty", "--ignored=matching", "-uall")
        entries = self.git("status", "--porcelain", "-z", *options).split("\0")
        return [(entry[:2], entry[3:]) for entry in entries if entry]

    def tree(self, status: Status | None = None) -> str:
        if paths := self.unfollowed(self.status() if status is None else status):
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", lines=paths)
        return self.git("write-tree")

    def unfollowed(self, status: Status) -> list[str]:
        """The paths that have changed since the last `tree`."""
        changed = (path for state, path in status if state[1] not in " !")
        # Git lists another repository inside this one as a folder.
        return [path for path in changed if not (path.endswith("/") or self.is_left_alone(path))]

    def is_left_alone(self, path: str) -> bool:
        folders = (path[: end + 1] for end, letter in enumerate(path) if letter == "/")
        return not self.left_alone.isdisjoint([path, *folders])


def copy_index(git_folder: Path, copy: Path) -> Path:
    with suppress(FileNotFoundError):  # A new repository has none.
        shutil.copy2(git_folder / "index", copy)  # Git relies on its time.
    return copy


def is_beyond_git(file: Path, largest_bytes: int) -> bool:
    """Whether it is too large to be copied into git's store, or cannot be read."""
    with suppress(OSError):
        is_unreadable = not file.is_symlink() and not os.access(file, os.R_OK)
        return file.lstat().st_size > largest_bytes or is_unreadable
    return False
