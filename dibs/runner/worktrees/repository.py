"""What all of a repository's worktrees share: its remote, its branches and its list of worktrees.

Several runners use one repository at once, and none of them touches a checkout of the user's.
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dibs import files
from dibs.client import DibsError
from dibs.plugin.checkout import Checkout
from dibs.runner.git import NO_HOOKS, Git, GitError
from dibs.runner.history import ATTEMPTS

HEADS = "refs/heads/"
USUAL_DEFAULTS = ("main", "master", "trunk")
FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
LONGEST_TRANSFER = 15 * 60
RETRY_SECONDS = 1


class Branch(NamedTuple):
    name: str
    commit: str


class Published(NamedTuple):
    """The remote's branches. Without a remote, the repository's own."""

    default: Branch
    tips: Mapping[str, str]


class LocalBranch(NamedTuple):
    commit: str
    has_upstream: bool
    is_checked_out: bool


class Repository:
    def __init__(self, checkout: Checkout) -> None:
        if not checkout.git_folder:
            raise DibsError(f"Worktrees need a git repository, and {checkout.root} is not in one.")
        self.git = Git(Path(checkout.root))
        self.folder = Path(checkout.repository)

    @cached_property
    def remote(self) -> str:
        """`origin`, or else the one that the checkout follows, or the first. Empty if none."""
        remotes = self.git("remote").split("\n")
        if "origin" in remotes or len(remotes) == 1:
            return "origin" if "origin" in remotes else remotes[0]
        setting = f"branch.{self.git.branch().removeprefix(HEADS)}.remote"
        followed = self.git("config", setting, check=False)
        return followed if followed in remotes else remotes[0]

    def new_worktree_path(self, name: str) -> Path:
        """Outside the checkout, whose tools would see it, and not in /tmp, which a boot empties."""
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        folder = self.folder.parent if self.folder.name == ".git" else self.folder
        digest = hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:8]
        unique = f"{name}-{os.urandom(4).hex()}"
        return state.resolve() / "dibs" / f"{folder.name}-{digest}" / "worktrees" / unique

    def published(self, gives_up: Callable[[], bool], default: str = "") -> Published:
        """As they are this moment. `default` is the default branch, if there is such a branch."""
        tips, remote_head = {}, ""
        listing = ("ls-remote", "--symref", "--", self.remote or ".", "HEAD", f"{HEADS}*")
        for line in self._online(gives_up)(*listing).split("\n"):
            value, _, ref = line.partition("\t")
            if ref == "HEAD" and value.startswith("ref: "):
                remote_head = value.removeprefix(f"ref: {HEADS}")
            elif ref.startswith(HEADS) and not value.startswith("ref: "):
                tips[ref.removeprefix(HEADS)] = value
        for name in self._likely_defaults(default, remote_head):
            if name in tips:
                return Published(Branch(name, tips[name]), tips)
        where = f"The remote {self.remote}" if self.remote else "This repository"
        advice = "Push a first commit" if self.remote else "Make a first commit"
        raise DibsError(f"{where} has no default branch for a worktree to start from. {advice}.")

    def fetch(self, branches: Collection[Branch], gives_up: Callable[[], bool]) -> None:
        """Have these published commits here."""
        if not self.remote:
            return
        commits, refs = [each.commit for each in branches], [HEADS + each.name for each in branches]
        with self._locked():
            # An agent's own git may be in the way, or have locked a ref once the commits are here.
            for is_last_try in (False, True):
                if self._has(commits):
                    return
                try:
                    self._online(gives_up)(*FETCH, "--", self.remote, *refs)
                    return
                except GitError:
                    if gives_up() or (is_last_try and not self._has(commits)):
                        raise

    def fetch_all(self, gives_up: Callable[[], bool]) -> None:
        refspec = f"+{HEADS}*:refs/remotes/{self.remote}/*"
        with self._locked():
            self._online(gives_up)(*FETCH, "--", self.remote, refspec)

    def fetch_commit(self, commit: str, gives_up: Callable[[], bool]) -> None:
        """One that no branch has, if the remote still does."""
        with self._locked():
            self._online(gives_up)(*FETCH, "--", self.remote, commit, check=False)

    def was_pushed(self, commit: str, gives_up: Callable[[], bool]) -> bool:
        """Of a commit that is here: whether the remote has it too."""
        if self.git("for-each-ref", f"--contains={commit}", f"refs/remotes/{self.remote}"):
            return True
        asking = ("fetch", "--negotiate-only", f"--negotiation-tip={commit}", "--", self.remote)
        return commit in self._online(gives_up)(*asking, check=False).split()

    def deepen(self, branch: Branch, gives_up: Callable[[], bool]) -> None:
        """Give a shallow clone the branch's history, to tell where others parted from it."""
        with self._locked():
            if self.remote and (self.folder / "shallow").exists():
                self._online(gives_up)(
                    *FETCH, "--unshallow", "--", self.remote, HEADS + branch.name
                )

    def push(self, branch: Branch, gives_up: Callable[[], bool]) -> bool:
        """Never by force: False if the remote's branch has commits that this one lacks."""
        git = self._online(gives_up)
        # A pre-push hook is the repository's own code, and would refuse to save unfinished work.
        alone = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        refspec = f"{branch.commit}:{HEADS}{branch.name}"
        if any((self.folder / "lfs/objects").glob("*")):  # That hook is also how LFS uploads.
            git("lfs", "push", self.remote, branch.commit)
        push = ("push", "--porcelain", *alone, "--", self.remote, refspec)
        try:
            git(*push)
        except GitError as error:
            if "\t[rejected]" in error.output:
                return False
            if "\t[remote rejected]" in error.output or gives_up():
                raise
            time.sleep(RETRY_SECONDS)  # No answer at all, as when a connection is dropped.
            git(*push)
        return True

    def fast_forward(self, branch: Branch, commit: str) -> None:
        """Move a local branch on, and with it any checkout of it. Git refuses to lose an edit."""
        ref = HEADS + branch.name
        with self._locked():
            listed = self.git("for-each-ref", "--format=%(objectname)%00%(worktreepath)", ref)
            tip, _, checkout = listed.partition("\0")
            if tip != branch.commit:
                raise GitError(f"{branch.name} has moved.")
            if checkout:
                careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
                Git(Path(checkout))(*NO_HOOKS, "merge", *careful, "--no-verify-signatures", commit)
            else:  # Unlike update-ref, this refuses a branch that is being rebased.
                self.git(*FETCH, "--", ".", f"{commit}:{ref}")

    def latest(self, branch: Branch) -> str:
        """The branch's commit, or a later one if someone has fetched it since."""
        ref = f"refs/remotes/{self.remote}/{branch.name}" if self.remote else HEADS + branch.name
        seen = self.git.resolve(ref)
        return seen if seen and self.git.contains(seen, branch.commit) else branch.commit

    def local_branches(self) -> dict[str, LocalBranch]:
        fields = "--format=%(refname)%00%(objectname)%00%(upstream)%00%(worktreepath)"
        with self._locked():
            listed = self.git("for-each-ref", fields, HEADS)
        rows = (line.split("\0") for line in listed.split("\n") if "\0" in line)
        return {
            ref.removeprefix(HEADS): LocalBranch(commit, bool(upstream), bool(worktree))
            for ref, commit, upstream, worktree in rows
        }

    def delete_branch(self, branch: Branch) -> None:
        """A local one, unless it has moved on or is checked out."""
        with self._locked():
            if self.git.resolve(HEADS + branch.name) == branch.commit:
                self.git("branch", "-D", "--", branch.name, check=False)

    def add_worktree(self, path: Path, commit: str, branch: str = "") -> Git:
        """`branch` is made, or moved, to the commit. The path's last part must be unique."""
        on = ("--no-track", "-B", branch) if branch else ("--detach",)
        with self._locked():
            self.git("worktree", "add", "-q", "--no-checkout", *on, "--", str(path), commit)
        git = self.worktree(path)
        git.reset_hard()
        assert git.folder  # A runner in the user's checkout must not count these commits its own.
        (git.folder / "dibs" / ATTEMPTS).mkdir(parents=True, exist_ok=True)
        return git

    def worktree(self, path: Path) -> Git:
        """Git there, whatever has become of the worktree's `.git` file."""
        return Git(path, folder=self.folder / "worktrees" / path.name)

    def remove_worktree(self, path: Path) -> None:
        """With all that is in it. Not by pruning, which would forget the user's own as well."""
        _remove_folder(path)
        with self._locked():
            self.git("worktree", "remove", "--force", "--force", "--", str(path), check=False)

    def _likely_defaults(self, wanted: str, remote_head: str) -> Iterator[str]:
        yield wanted
        yield plain_name(wanted)
        if self.remote:
            yield remote_head
        yield from USUAL_DEFAULTS
        yield self.git("config", "init.defaultBranch", check=False)
        yield self.git.branch().removeprefix(HEADS)

    def _has(self, commits: Collection[str]) -> bool:
        """With all their files, which a fetch that was cut short may not have brought."""
        refs = ("--not", "--branches", "--remotes")
        return self.git.succeeds("rev-list", "--quiet", "--objects", *commits, *refs)

    def _online(self, gives_up: Callable[[], bool]) -> Git:
        deadline = time.monotonic() + LONGEST_TRANSFER
        return self.git.until(lambda: gives_up() or time.monotonic() >= deadline)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Git fails, rather than waits, when it meets a locked ref or a half-made worktree."""
        with ExitStack() as stack:
            lock = files.FileLock(str(self.folder / "dibs" / "repository.lock"), LONGEST_TRANSFER)
            try:
                stack.enter_context(lock)
            except OSError as error:
                raise GitError(f"Cannot lock the repository: {error}") from None
            yield


def plain_name(branch: str) -> str:
    """A project may give its default branch as a full ref."""
    return branch.removeprefix(HEADS).removeprefix("refs/remotes/").removeprefix("origin/")


def _remove_folder(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # Some tools make their folders read-only.
        for parent, names, _ in os.walk(path):
            for folder in (Path(parent), *(Path(parent, name) for name in names)):
                with suppress(OSError):
                    if not folder.is_symlink():
                        folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
