"""A worktree, and the session files in its git directory. The hook uses this: imports are few."""

from __future__ import annotations

import os

from dibs import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from dibs.plugin.records import Hold, SessionRecord


class Checkout:
    """A git worktree. Outside git it is one folder, whose files are kept in the user's home."""

    def __init__(self, path: str = ".") -> None:
        path = os.path.realpath(path)
        self.root, self.git_folder = _worktree_of(path) or (path, "")
        if self.git_folder:
            self.folder = os.path.join(self.git_folder, "dibs")
        else:
            from binascii import crc32

            name = f"{os.path.basename(path)[:40]}-{crc32(os.fsencode(path)):08x}"
            self.folder = files.user_folder("folders", name)

    @property
    def repository(self) -> str:
        """The git directory that all of a repository's worktrees share."""
        if not self.git_folder:
            return ""
        common = _first_line(os.path.join(self.git_folder, "commondir"))
        return os.path.realpath(os.path.join(self.git_folder, common))

    @property
    def subfolder(self) -> str:
        """Where this process is, from the root."""
        return os.path.relpath(os.path.realpath("."), self.root)

    def lock(self, wait: float = 5) -> files.FileLock:
        """Guards every change to this checkout's session files. Never held over the network."""
        return files.FileLock(os.path.join(self.folder, "lock"), wait)

    def sessions(self) -> dict[str, SessionRecord]:
        """Each session, by the path of its file."""
        try:
            names = sorted(os.listdir(self.folder))
        except OSError:
            return {}
        paths = [os.path.join(self.folder, name) for name in names if name.endswith(".json")]
        return {path: record for path in paths if (record := read_session(path))}

    def note_activity(self) -> None:
        """Record that an agent did something here, which keeps its leases being renewed."""
        path = os.path.join(self.folder, "active")
        os.close(files.open_private(path))
        os.utime(path)

    def active_at(self) -> float:
        try:
            return os.path.getmtime(os.path.join(self.folder, "active"))
        except OSError:
            return 0

    def branch(self) -> str | None:
        if not self.git_folder:
            return None
        head = _first_line(os.path.join(self.git_folder, "HEAD"))
        prefix = "ref: refs/heads/"
        # A repository in the reftable format keeps a placeholder in HEAD.
        on_branch = head.startswith(prefix) and head != prefix + ".invalid"
        return head.removeprefix(prefix) if on_branch else None

    def finished_commit(self, branch: str | None, since: float) -> str | None:
        """What `complete` records: the tip of the branch that the holder named, or else HEAD.

        There is none if the work that began at `since` is still uncommitted: the commit would be
        found to be on the default branch, and the issue taken for landed.
        """
        if not self.git_folder:
            return None
        if branch and branch != self.branch():
            tips = (f"refs/{place}/{branch}" for place in ("heads", "remotes/origin"))
            found = (ask_git("show-ref", "--verify", "--hash", t, folder=self.root) for t in tips)
            return next(filter(None, found), None)
        latest = ask_git("rev-list", "-1", "--timestamp", "HEAD", "--", folder=self.root)
        made_at, _, head = latest.partition(" ")
        return head if head and (int(made_at) >= int(since) or self._is_clean()) else None

    def _is_clean(self) -> bool:
        """The branch's line alone. With no line at all, git has failed."""
        options = ("--porcelain", "--branch", "--no-ahead-behind", "-uno")
        return len(ask_git("status", *options, folder=self.root).splitlines()) == 1


def ask_git(*arguments: str, folder: str = ".") -> str:
    """What git prints, or nothing if it fails or is not installed."""
    import subprocess

    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def checkouts_at(paths: list[str]) -> list[Checkout]:
    """In the order given, each once."""
    return list({checkout.folder: checkout for checkout in map(Checkout, paths)}.values())


def read_session(path: str) -> SessionRecord | None:
    record = files.read_json(path)
    # A copy of a repository brings these files along, but the holds stay with the original.
    return record if record.get("folder") == os.path.dirname(path) else None  # type: ignore[return-value]


def write_session(path: str, record: SessionRecord) -> None:
    files.write_json(path, dict(record))


def holds_of(record: SessionRecord) -> Iterator[Hold]:
    yield from record["leases"].values()
    yield from record["claims"].values()


def is_holding(record: SessionRecord) -> bool:
    return any(map(is_in_force, holds_of(record)))


def is_in_force(hold: Hold) -> bool:
    return hold["state"] in ("held", "resuming")


def _worktree_of(path: str) -> tuple[str, str] | None:
    """The root and git directory of the worktree round `path`, found without running git."""
    while True:
        marker = os.path.join(path, ".git")
        if os.path.isdir(marker):
            return path, os.path.realpath(marker)
        link = _first_line(marker)  # Linked worktrees and submodules have a file here.
        if link.startswith("gitdir:"):
            target = os.path.realpath(os.path.join(path, link.removeprefix("gitdir:").strip()))
            if os.path.isdir(target):
                return path, target
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline().strip())
    except OSError:
        return ""
