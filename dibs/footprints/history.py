"""Where a checkout's own work starts, and which repository it is a clone of."""

import os
import re
import socket
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from dibs import files
from dibs.footprints.git import Git
from dibs.runner.git import GitError
from dibs.runner.worktrees.repository import HEADS, USUAL_DEFAULTS

# `scheme://user:password@host:port/path`, and ssh's `user@host:path`. `C:` is a drive.
ADDRESSES = (
    re.compile(r"[\w+.:-]+://(?:[^/]*@)?(?P<host>\[.*?\]|[^/:]+)(?::\d*)?(?P<path>/[^?#]*)"),
    re.compile(r"(?!file:)(?:[^/]*@)?(?P<host>[^/:]{2,}):(?P<path>.*)"),
)


class Clone:
    def __init__(self, git: Git, own: Path, shared: Path, object_format: str) -> None:
        self.git, self.own, self.shared, self.object_format = git, own, shared, object_format

    @classmethod
    def at(cls, folder: str | Path, *, may_be_bare: bool = False) -> "Clone | None":
        """None outside git, and where git is not installed."""
        asked = "--is-inside-work-tree --absolute-git-dir --git-common-dir --show-object-format"
        with suppress(GitError, ValueError):
            answers = Git(Path(folder)).lines("rev-parse", *asked.split(), "--show-cdup")
            has_files, own, shared, object_format, *up = answers
            root, common = Path(folder, *up).resolve(), Path(folder, shared).resolve()
            if has_files == "true" or may_be_bare:
                return cls(Git(root), Path(own), common, object_format)
        return None

    @cached_property
    def remotes(self) -> dict[str, str]:
        """The addresses of `origin` and a fork's `upstream`, or else of the first remote."""
        listed = (re.match(r"(.*)\t(.*) \(fetch\)", row) for row in self.git.lines("remote", "-v"))
        every = {found[1]: found[2] for found in listed if found}
        usual = [name for name in ("origin", "upstream") if name in every]
        return {name: every[name] for name in usual or list(every)[:1]}

    def merging(self) -> list[str]:
        """The commits of a merge in progress, whose changes are in the files already."""
        with suppress(OSError):
            return (self.own / "MERGE_HEAD").read_text().split()
        return []

    def base(self, tips: list[str], default_branch: str) -> tuple[str, bool]:
        """The latest merge base with the default branch, and whether it is only a guess."""
        if not tips:
            return "", False
        found = []
        if copies := self._copies_of_default(default_branch):
            found = [base for tip in tips for base in self.git.lines("merge-base", tip, *copies)]
        if len(found) > 1:
            found = self.git.lines("merge-base", "--independent", *found)
        if found:
            return found[0], False
        # A shallow clone may lack the branch, or the commit where the two parted.
        unpushed = ("rev-list", "--boundary", tips[0], "--not", "--remotes")
        listed = self.git.lines(*unpushed) if self.remotes else []
        return next((row[1:] for row in listed if row.startswith("-")), tips[0]), True

    def _copies_of_default(self, wanted: str) -> list[str]:
        """As last fetched, and the local one too, unless that is where the work is being done."""
        remotes = [f"refs/remotes/{remote}/" for remote in self.remotes]
        fields = "--format=%(refname) %(symref) %(HEAD)"
        rows = self.git.lines("for-each-ref", fields, HEADS, *remotes)
        refs = {ref: rest for ref, *rest in map(str.split, rows)}
        heads = [to.removeprefix(place) for place in remotes for to in refs.get(f"{place}HEAD", ())]
        for name in (wanted, *heads, *USUAL_DEFAULTS):
            copies = [place + name for place in (*remotes, HEADS) if place + name in refs]
            if copies:
                return [ref for ref in copies if "*" not in refs[ref]] or copies
        return []

    def names(self, base: str) -> list[str]:
        """Digests of its remotes' addresses, its own place and its first commit."""
        places = [*self.remotes.values(), str(self.shared)]
        names = [plain_address(place, self.git.root) for place in places]
        names += self._first_commit(base)
        return sorted({sha256(os.fsencode(name)).hexdigest()[:16] for name in names})

    def _first_commit(self, base: str) -> list[str]:
        """Kept in a file, because finding it walks the whole history."""
        if not base or (self.shared / "shallow").exists():
            return []
        kept = str(self.shared / "dibs" / "first-commit")
        if known := files.read_json(kept).get("commit"):
            return [str(known)]
        found = self.git.lines("rev-list", "--first-parent", "--max-parents=0", base, "--")
        with suppress(OSError, IndexError):
            files.write_json(kept, {"commit": found[0]})
        return found


def plain_address(url: str, root: Path) -> str:
    """The same for every spelling of a remote, and without its credentials."""
    for pattern in ADDRESSES:
        if found := pattern.match(url):
            host = re.sub(r"^(www|ssh|altssh)\.", "", found["host"].lower())
            return f"{host}/{unquote(found['path']).lower().strip('/').removesuffix('.git')}"
    folder = Path(root, url.removeprefix("file://")).resolve().as_posix()
    return f"{socket.gethostname()}:{folder.removesuffix('.git').rstrip('/')}"
