"""Git's plumbing in one worktree. It runs no commit hook, and needs no configured identity."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dibs.client import DibsError
from dibs.runner import groups

SETTINGS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
STAND_IN = ("-c", "user.name=dibs run", "-c", "user.email=dibs@localhost")
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
POLL_SECONDS = 0.2

# For each path, its mode and object. The mode of a file that is gone is 0.
Changes = Mapping[str, str]


class GitError(DibsError):
    """A fault of this machine's checkout, and not of the task."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output
        """What git printed on standard output."""


@dataclass(frozen=True)
class Git:
    root: Path
    index: Path | None = None
    """A file to use in place of the worktree's own index."""
    folder: Path | None = None
    """Its git directory, where that must not be looked for."""
    gives_up: Callable[[], bool] | None = None

    def __call__(self, *arguments: str, lines: Iterable[str] = (), check: bool = True) -> str:
        """A git command's output, given `lines` as input. Without `check`, a failure gives none."""
        ending = "\0" if "-z" in arguments else "\n"
        status, output, errors = self._run(arguments, "".join(line + ending for line in lines))
        if status and check:
            command = next(word for word in arguments if word != "-c" and "=" not in word)
            complaint = f"{errors.strip()}\n{output.strip()}".strip() or "It was stopped."
            raise GitError(f"`git {command}` failed in {self.root}: {complaint}", output)
        return "" if status else output.removesuffix("\n")

    def succeeds(self, *arguments: str) -> bool:
        return self._run(arguments, "")[0] == 0

    def until(self, gives_up: Callable[[], bool]) -> "Git":
        """For commands that use the network, and take no input."""
        return replace(self, gives_up=gives_up)

    def with_index(self, path: Path) -> "Git":
        return replace(self, index=path)

    def head(self) -> str:
        """The commit that is checked out. It is empty before a branch's first."""
        return self.resolve("HEAD")

    def resolve(self, name: str) -> str:
        """The object that a name stands for, or nothing."""
        return self("rev-parse", "--quiet", "--verify", name, check=False)

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.succeeds("merge-base", "--is-ancestor", ancestor, commit)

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
        command = ("commit-tree", "--no-gpg-sign", *options, "-m", message, tree)
        as_user = self("-c", "user.useConfigOnly=true", *command, check=False)
        return as_user or self(*STAND_IN, *command)

    def reset_hard(self, *commit: str) -> None:
        self("reset", "-q", "--hard", "--no-recurse-submodules", *commit)

    def _run(self, arguments: Sequence[str], text: str) -> tuple[int, str, str]:
        places = {
            "GIT_INDEX_FILE": self.index,
            "GIT_DIR": self.folder,
            "GIT_WORK_TREE": self.folder and self.root,
        }
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.root,
                env=os.environ | SETTINGS | {k: str(path) for k, path in places.items() if path},
                stdin=subprocess.PIPE if text else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C must not cut the saving of work short.
            )
        except OSError as error:
            raise GitError(f"Cannot run git in {self.root}: {error.strerror}.") from None
        with process:
            output, errors = self._wait(process, os.fsencode(text))
        return process.returncode, os.fsdecode(output), errors.decode(errors="replace")

    def _wait(self, process: subprocess.Popen[bytes], given: bytes) -> tuple[bytes, bytes]:
        if not self.gives_up:
            return process.communicate(given or None)
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=POLL_SECONDS)
            if self.gives_up():
                process.terminate()
                if sys.platform != "win32":  # Its ssh, or its helper for HTTP, goes too.
                    groups.stop(process.pid, lambda: process.poll() is not None)
                process.wait()
                return b"", b""
