"""Which commit and branch were tested, going by the CI service and the checkout."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from dibs.commands.ci_services import Build, current_build
from dibs.plugin.checkout import ask_git

DETACHED = "HEAD"
"""No branch can have this name. With none at all, the server would count the default branch."""
ANCESTORS_SENT = 20


class Revision(NamedTuple):
    commit: str
    branch: str
    default_branch: str


def find_revision(environment: Mapping[str, str]) -> Revision:
    """What cannot be found is empty."""
    build = current_build(environment)
    default = build.default_branch or _default_of_origin()
    trunks = [name for name in (default, "main", "master") if name]
    head, checked_out = ask_git("rev-parse", "--verify", "--quiet", "HEAD"), _branch_at("HEAD")
    built = _branch_built(build, trunks)
    # A job that CI began on the default branch may have moved to another.
    if built in trunks and checked_out and checked_out not in trunks:
        return Revision(head, checked_out, default)
    branch = built or checked_out or (head and _branch_with_tip(head, trunks))
    return Revision(build.commit or head, branch, default)


def history_of(commit: str) -> dict[str, str]:
    """What puts a commit in order, if the checkout has it. A shallow clone knows its date."""
    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        return {}
    most = f"--max-count={ANCESTORS_SENT + 1}"
    listed = ask_git("rev-list", "--first-parent", "--timestamp", most, commit, "--").split()
    if not listed:
        return {}
    committed_at = datetime.fromtimestamp(int(listed[0]), UTC)
    return {"committed_at": committed_at.isoformat(), "ancestors": ",".join(listed[3::2])}


def _branch_built(build: Build, trunks: list[str]) -> str:
    if build.tag:
        return f"refs/tags/{build.tag}"
    name = _short(build.source or build.branch)
    if not (build.source or build.target):
        return name
    # A fork's branch may have the name of the one that it asks to join.
    return f"pull-request/{name}" if name in (*trunks, _short(build.target)) else name


def _default_of_origin() -> str:
    name = _branch_at("refs/remotes/origin/HEAD")
    # A clone keeps the name that it first heard, and many repositories have since renamed master.
    may_be_stale = name == "master" and ask_git("rev-parse", "--verify", "refs/remotes/origin/main")
    return "" if may_be_stale else name


def _branch_at(symbolic_ref: str) -> str:
    return _short(ask_git("symbolic-ref", "--quiet", symbolic_ref))


def _branch_with_tip(commit: str, trunks: list[str]) -> str:
    places = ("refs/heads", "refs/remotes/origin")
    refs = ask_git("for-each-ref", "--format=%(refname)", f"--points-at={commit}", *places)
    names = [_short(ref) for ref in refs.splitlines()]
    return next((name for name in (*trunks, *names) if name in names), DETACHED)


def _short(ref: str) -> str:
    return re.sub(r"^(refs/heads/|(refs/remotes/)?origin/)", "", ref)
