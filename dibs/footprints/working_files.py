"""What is staged, unstaged and new. The user's index and objects are only ever read."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from dibs.footprints.git import THROW_AWAY, Entries, Entry, Git, Side, entry

STATUS = (
    "status", "--porcelain=v2", "-z", "--untracked-files=no", "--no-renames",
    "--ignore-submodules=dirty",
)  # fmt: skip
UNTRACKED = ("ls-files", "--others", "--exclude-standard", "-z")
NEW_FILE = Entry("100644", "")
# Each would run a program, write into the user's repository, or keep a file from being read.
SETTINGS_FOR_READING = (
    f"core.hooksPath={os.devnull}", "core.fsmonitor=", "core.splitIndex=false",
    "core.sparseCheckout=false", "core.ignoreStat=false", "core.safecrlf=false",
    *THROW_AWAY,
)  # fmt: skip


class WorkingFiles:
    """Only the paths that differ from the last commit."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self.committed: Side = {}
        self.now: Side = {}
        self._staged: Entries = {}
        with ThreadPoolExecutor(1) as meanwhile:  # `git status` would do these one after the other.
            untracked = meanwhile.submit(git.fields, *UNTRACKED)
            for line in git.fields(*STATUS):
                self._note(line)
        for path in untracked.result():
            if not path.endswith(b"/"):  # That is a nested repository.
                self.committed.setdefault(path, None)
                self.now[path] = NEW_FILE

    def _note(self, line: bytes) -> None:
        if line.startswith(b"1 "):
            *words, path = line.split(b" ", 8)
            _, states, _, old_mode, staged_mode, mode, old, staged = map(bytes.decode, words)
            blob = staged if states[1] == "." else ""
        elif line.startswith(b"u "):
            *words, path = line.split(b" ", 10)
            *_, old_mode, _, mode, _, old, _ = map(bytes.decode, words)
            staged_mode, staged, blob = old_mode, old, ""
        else:
            return
        self.committed[path], self.now[path] = entry(old_mode, old), entry(mode, blob)
        if in_index := entry(staged_mode, staged):
            self._staged[path] = in_index

    def stat(self, path: bytes) -> os.stat_result | None:
        with suppress(OSError):
            return self._place(path).lstat()
        return None

    def size(self, path: bytes) -> int | None:
        """None if it cannot be read."""
        found = self.stat(path)
        if not found:
            return None
        if stat.S_ISREG(found.st_mode):
            return found.st_size if os.access(self._place(path), os.R_OK) else None
        return 0 if stat.S_ISLNK(found.st_mode) or (self._place(path) / ".git").exists() else None

    def read(self, paths: list[bytes], scratch: Git) -> Entries:
        """Store them in the scratch repository as `git add` would, line ends and filters too."""
        if not paths:
            return {}
        objects = {"GIT_OBJECT_DIRECTORY": str(scratch.root / "objects")}
        git = Git(self._git.root, objects, SETTINGS_FOR_READING).with_index(scratch.root / "read")
        # Git goes by the staged version for modes, and for files committed with CRLF.
        known = self._staged.keys() & paths
        staged = (" ".join(self._staged[path]).encode() + b"\t" + path for path in known)
        git.fields("update-index", "-z", "--index-info", given=staged)
        git.fields("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=paths)
        rows = (row.split(b"\t", 1) for row in git.fields("ls-files", "--stage", "-z"))
        return {path: Entry(*words.decode().split()[:2]) for words, path in rows}

    def _place(self, path: bytes) -> Path:
        return self._git.root / os.fsdecode(path)
