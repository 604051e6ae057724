"""The commit that `complete` records, since an approval is of one commit."""

from __future__ import annotations

import subprocess
from contextlib import suppress

from dibs.plugin.checkout import Checkout

GIT_SECONDS = 10


def finished_commit(checkout: Checkout, branch: str | None, since: float) -> str | None:
    """The tip of the branch that the holder named, or else of the checkout.

    There is none if the work that began at `since` is still uncommitted: the commit would be
    found to be on the default branch, and the issue taken for landed.
    """
    if not checkout.git_folder:
        return None
    if branch and branch != checkout.branch():
        tips = (f"refs/{place}/{branch}" for place in ("heads", "remotes/origin"))
        found = (_git(checkout, "show-ref", "--verify", "--hash", tip) for tip in tips)
        return next(filter(None, found), None)
    made_at, _, head = _git(checkout, "rev-list", "-1", "--timestamp", "HEAD", "--").partition(" ")
    if head and int(made_at) < int(since) and _git(checkout, "status", "--porcelain", "-uno"):
        return None
    return head or None


def _git(checkout: Checkout, *arguments: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=checkout.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=GIT_SECONDS,
            check=True,
        ).stdout.strip()
    return ""
