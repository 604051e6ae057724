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

MOST_REMOTES = 8
# `scheme://user:password@host:port/path`, and ssh's `user@host:path`. `C:` is a drive.
ADDRESSES = (
    re.compile(r"[\w+.:-]+://(?:[^/]*@)?(?P<host>\[.*?\]|[^/:]+)(?::\d*)?(?P<path>/[^?#]*)"),
    re.compile(r"(?!file:)(?:[^/]*@)?(?P<host>[^/:]{2,}):(?P<path>.*)"),
)


class Clone:
    def __init__(self, git: Git, own: Path, shared: Path, object_format: str) -> None:
        self.git, self.own, self.shared, self.object_format = git, own, shared, object_format

    @classmethod
    def at(cls, folder: str | Path) -> "Clone | None":
        """None outside git, and where git is not installed."""
        asked = ("--absolute-git-dir", "--git-common-dir", "--show-object-format", "--show-cdup")
        with suppress(GitError, ValueError):
            own, shared, object_format, *up = Git(Path(folder)).lines("rev-parse", *asked)
            root, common = Path(folder, *up).resolve(), Path(folder, shared).resolve()
            return cls(Git(root), Path(own), common, object_format)
        return None

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Each one's address, with `origin` first."""
        listed = (re.match(r"(.*)\t(.*) \(fetch\)", row) for row in self.git.lines("remote", "-v"))
        pairs = [(found[1], found[2]) for found in listed if found]
        return dict(sorted(pairs, key=lambda pair: pair[0] != "origin")[:MOST_REMOTES])

    def merging(self) -> list[str]:
        """The commits of a merge in progress, whose changes are in the files already."""
        with suppress(OSError):
            return (self.own / "MERGE_HEAD").read_text().split()
        return []

    def base(self, tips: list[str], default_branch: str) -> tuple[str, bool]:
        """The merge base with the default branch as last fetched, and whether it is a guess."""
        if not tips:
            return "", False
        places = [f"refs/remotes/{remote}/" for remote in self.remotes]
        names = [default_branch, "HEAD", *USUAL_DEFAULTS]
        likely = [place + name for name in names for place in places]
        likely += [HEADS + name for name in names]
        listed = self.git.lines("for-each-ref", "--format=%(refname)", "--", *likely)
        default = next((ref for ref in likely if ref in listed), None)
        if default and (found := self.git.lines("merge-base", default, *tips)):
            return found[0], False
        # A shallow clone may lack the branch, or the commit where the two parted.
        unpushed = self.git.lines("rev-list", "--boundary", tips[0], "--not", "--remotes")
        return next((row[1:] for row in unpushed if row.startswith("-")), tips[0]), True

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
