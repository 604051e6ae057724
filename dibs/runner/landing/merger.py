"""Takes an approved commit onto the default branch, or finds out why it cannot go there."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dibs.log_limits import OUTPUT_FOLLOWS
from dibs.runner.git import GitError
from dibs.runner.job import Job
from dibs.runner.landing.trunk import PushRefused, Trunk
from dibs.runner.settling import LandingProblem, Outcome
from dibs.runner.steps import Steps
from dibs.runner.worktrees import merging
from dibs.runner.worktrees.repository import USUAL_DEFAULTS, Branch, plain_name
from dibs.runner.worktrees.subjects import subject
from dibs.runner.worktrees.submitted import pushed_commit
from dibs.runner.worktrees.throwaway import Throwaway

FILES_NAMED = 100


class Landed(NamedTuple):
    commit: str
    reason: str


class Problem(NamedTuple):
    kind: LandingProblem
    reason: str
    details: str = ""
    base: Branch | None = None
    """The default branch as it was, if the issue stays approved and must wait for a change."""


Verdict = Landed | Problem | Outcome


class Merger:
    def __init__(self, task: Mapping[str, Any], job: Job, place: Throwaway, steps: Steps) -> None:
        self._task, self._job, self._place, self._steps = task, job, place, steps
        self._log = steps.log.write
        self._repository = place.repository
        self._has_been_red = False

    def land(
        self,
        why_not_push: Callable[[], Outcome | None],
        is_stopped: Callable[[], bool],
        is_in_doubt: Callable[[], bool],
    ) -> Verdict:
        """`why_not_push` is asked just before each push, and `is_in_doubt` cuts one short."""
        wanted = self._task["default_branch"] or ""
        trunk = Trunk(self._repository, wanted, is_stopped)
        published = trunk.published()
        if not {wanted, plain_name(wanted)} & {"", published.default.name, *USUAL_DEFAULTS}:
            reason = f"The project's default branch, {wanted}, is not in the repository."
            return Problem("push_refused", reason, base=published.default)
        commit, branch = self._task["commit"] or "", self._task["branch"] or ""
        if not (approved := pushed_commit(self._repository, published, commit, branch, is_stopped)):
            return self._not_pushed()
        while True:
            base = published.default
            self._repository.fetch([base], is_stopped)
            result = self._merge_and_check(trunk, base, approved)
            if isinstance(result, str) and not trunk.has_left(base):
                result = why_not_push() or _push(trunk, base, result, is_in_doubt)
            if result and not isinstance(result, str):
                return result
            self._log(f"{base.name} has moved. Merging again.\n")
            published = trunk.published()

    def _not_pushed(self) -> Problem:
        commit, remote = self._task["commit"], self._repository.remote
        where = f"was never pushed to {remote}" if remote else "is not in this repository"
        return Problem("not_pushed", f"The approved commit {commit} {where}.")

    def _merge_and_check(self, trunk: Trunk, base: Branch, approved: str) -> Verdict | str | None:
        """A commit that has passed, or how it ends. None if it is worth trying on a newer base."""
        ref, git = self._task["ref"], self._repository.git
        if git.contains(base.commit, approved):
            commit = trunk.arrival_of(approved, base.commit)
            return Landed(commit, f"It is already on {base.name}, as {commit[:12]}.")
        if not git.succeeds("merge-base", base.commit, approved):
            return Problem("not_pushed", f"{approved} shares no history with {base.name}.")
        self._log(f"Merging {approved[:12]} onto {base.name} at {base.commit[:12]}.\n")
        git = self._place.check_out(base.commit)
        if conflicts := merging.begin_merge(git, approved):
            return _conflict(base, conflicts)
        if git("write-tree") == git.tree_of(base.commit):
            return Landed(base.commit, f"Its changes are already on {base.name}.")
        message = subject(f"Merge {ref}", self._task["title"])
        commit = merging.conclude_merge(git, approved, message)
        outcome = self._check()
        if outcome.result == "failed":
            return self._explain_failure(trunk, base, commit)
        return commit if outcome.result == "completed" else outcome

    def _explain_failure(self, trunk: Trunk, base: Branch, commit: str) -> Verdict | str | None:
        """The issue is blamed only if the default branch passes between two of its failures."""
        was_red, self._has_been_red = self._has_been_red, True
        if not was_red and trunk.has_left(base):
            return None
        self._log(f"Checking {base.name} by itself.\n")
        self._place.check_out(base.commit)
        outcome = self._check()
        if outcome.result == "failed":
            if trunk.has_left(base):
                return None
            reason = f"{base.name} is red by itself, at {base.commit[:12]}. {outcome.reason}"
            return Problem("default_branch_red", reason, self._output(), base)
        if outcome.result == "completed":
            self._log(f"{base.name} passes. Checking the merge again, in case of a flaky check.\n")
            self._place.check_out(commit)
            outcome = self._check()
        if outcome.result == "failed":
            reason = f"It fails merged onto {base.name} at {base.commit[:12]}. {outcome.reason}"
            return Problem("check_failed", reason, self._output())
        return commit if outcome.result == "completed" else outcome

    def _check(self) -> Outcome:
        job, place, outcome = self._job, self._place, Outcome("completed")
        for what, script in (("The set-up", job.setup), ("The check", job.verify)):
            if script and outcome.result == "completed":
                outcome = self._steps.run_in_shell(what, script, place)
        if outcome.result == "failed" and (fault := place.fault()):
            raise GitError(fault)
        return outcome

    def _output(self) -> str:
        return self._steps.last_output and f"{OUTPUT_FOLLOWS}\n{self._steps.last_output}"


def _push(trunk: Trunk, base: Branch, commit: str, gives_up: Callable[[], bool]) -> Verdict | None:
    try:
        is_pushed = trunk.advance(base, commit, gives_up)
    except PushRefused as refusal:
        return Problem("push_refused", f"{base.name} does not take the push.", str(refusal), base)
    return Landed(commit, f"Landed on {base.name} as {commit[:12]}.") if is_pushed else None


def _conflict(base: Branch, paths: list[str]) -> Problem:
    more = [f"and {len(paths) - FILES_NAMED} more"] if paths[FILES_NAMED:] else []
    reason = f"It conflicts with {base.name} at {base.commit[:12]}."
    return Problem("conflict", reason, "\n".join(["The files:", *paths[:FILES_NAMED], *more]))
