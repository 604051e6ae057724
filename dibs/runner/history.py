"""Whether a command made a commit, as opposed to fetching one or switching to one."""

import re
from collections import defaultdict
from pathlib import Path

from dibs.runner.git import Git

MAKES_A_COMMIT = re.compile(r"(commit|cherry-pick|revert|am)\b")
# In a worktree's Dibs folder. It holds a lock for each attempt that is running there.
ATTEMPTS = "attempts"


class History:
    """The repository's commits when this is made. Other worktrees add to them at any time."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._tips = git("rev-parse", "--all", "--revs-only", "HEAD").split()
        self._worktrees = set(self._other_worktrees())
        self._logged = self._logged_commits()

    def has_grown(self) -> bool:
        """Also by a commit on a branch that the command has left, or in a worktree of its own."""
        new = {ref: made - self._logged[ref] for ref, made in self._logged_commits().items()}
        if new.get("HEAD"):
            return True
        made = set().union(*new.values())
        if head := self._git.head():  # Not every commit is in a reflog.
            known = (f"^{tip}" for tip in self._tips)
            listed = self._git("rev-list", head, "--stdin", "--not", "--remotes", lines=known)
            made.update(listed.split())
        for ref, folder in self._other_worktrees().items():
            if ref in self._worktrees or (folder / "dibs" / ATTEMPTS).is_dir():
                made -= new.get(ref, set())
        return bool(made)

    def _other_worktrees(self) -> dict[str, Path]:
        """The git directory of each, by the name that its HEAD has here."""
        paths = self._git("rev-parse", "--git-common-dir", "--git-dir").split("\n")
        common, own = ((self._git.root / path).resolve() for path in paths)
        folders = {f"worktrees/{each.name}/HEAD": each for each in common.glob("worktrees/*")}
        folders["main-worktree/HEAD"] = common
        return {ref: folder for ref, folder in folders.items() if folder != own}

    def _logged_commits(self) -> dict[str, set[str]]:
        """The commits that each reflog shows being made."""
        refs = ["--ignore-missing", "HEAD", *self._other_worktrees(), "--branches", "--"]
        log = self._git("log", "-g", "--no-show-signature", "--format=%H %gD %gs", *refs)
        commits = defaultdict(set)
        for line in filter(None, log.split("\n")):
            commit, entry, subject = line.split(" ", 2)
            if MAKES_A_COMMIT.match(subject):
                commits[entry.rpartition("@")[0]].add(commit)
        return commits
