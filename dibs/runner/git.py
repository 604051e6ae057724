"""Git's plumbing in one worktree. It runs no commit hook, and needs no configured identity."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dibs.client import DibsError

SETTINGS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_AUTHOR_NAME": "dibs run",
    "GIT_AUTHOR_EMAIL": "dibs@localhost",
    "GIT_COMMITTER_NAME": "dibs run",
    "GIT_COMMITTER_EMAIL": "dibs@localhost",
}

# For each path, its mode and object. The mode of a file that is gone is 0.
Changes = Mapping[str, str]


class GitError(DibsError):
    """A fault of this machine's checkout, and not of the task."""


@dataclass(frozen=True)
class Git:
    root: Path
    index: Path | None = None
    """A file to use in place of the worktree's own index."""

    def __call__(self, *arguments: str, lines: Iterable[str] = (), check: bool = True) -> str:
        """A git command's output, given `lines` as input. Without `check`, a failure gives none."""
        ending = "\0" if "-z" in arguments else "\n"
        index = {"GIT_INDEX_FILE": str(self.index)} if self.index else {}
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                env=os.environ | SETTINGS | index,
                input=os.fsencode("".join(line + ending for line in lines)),
                capture_output=True,
                start_new_session=True,  # Ctrl-C must not cut the saving of work short.
            )
        except OSError as error:
            raise GitError(f"Cannot run git in {self.root}: {error.strerror}.") from None
        if done.returncode and check:
            complaint = done.stderr.decode(errors="replace").strip()
            raise GitError(f"`git {arguments[0]}` failed in {self.root}: {complaint}")
        return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def with_index(self, path: Path) -> "Git":
        return replace(self, index=path)

    def head(self) -> str:
        """The commit that is checked out. It is empty before a branch's first."""
        return self("rev-parse", "--quiet", "--verify", "HEAD", check=False)

    def branch(self) -> str:
        """The full name of the branch that is checked out, or nothing."""
        return self("symbolic-ref", "--quiet", "HEAD", check=False)

    def tree_of(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}") if commit else self("mktree")

    def changes(self, old_tree: str, new_tree: str) -> Changes:
        if old_tree == new_tree:
            return {}
        fields = self("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree).split("\0")
        pairs = zip(map(str.split, fields[::2]), fields[1::2], strict=False)
        return {path: f"{entry[1]} {entry[3]}" for entry, path in pairs}

    def overlay(self, tree: str, changes: Changes) -> str:
        """The tree with these changes made. It overwrites the index that it is given."""
        assert self.index
        if not changes:
            return tree
        self("read-tree", tree)
        entries = (f"{entry}\t{path}" for path, entry in changes.items())
        self("update-index", "-z", "--index-info", lines=entries)
        return self("write-tree")

    def commit(self, tree: str, *parents: str, message: str) -> str:
        options = [word for parent in parents if parent for word in ("-p", parent)]
        return self("commit-tree", "--no-gpg-sign", *options, "-m", message, tree)
