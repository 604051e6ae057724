"""One approved issue under `dibs land`: merge, check, push, and tell the server."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dibs.client import DibsError, types
from dibs.client.errors import is_overtaken, is_passing
from dibs.client.resuming import through_outage
from dibs.plugin.holder import Holder
from dibs.runner.git import GitError
from dibs.runner.job import Job
from dibs.runner.landing.merger import Landed, Merger, Problem, Verdict
from dibs.runner.landing.queue import Queue
from dibs.runner.settling import Outcome
from dibs.runner.steps import STOPPED, Steps
from dibs.runner.workplace import Clearance
from dibs.runner.worktrees.throwaway import throwaway


class Landing:
    clearance = Clearance()

    def __init__(
        self,
        holder: Holder,
        grant: types.Grant,
        job: Job,
        interrupted: threading.Event,
        *,
        queue: Queue,
    ) -> None:
        self._holder, self._job, self._interrupted, self._queue = holder, job, interrupted, queue
        self._task: dict[str, Any] = dict(grant["task"])
        self._task_id = grant["lease"]["task_id"]
        self._steps = Steps(holder, grant, job, interrupted, lambda: None)
        self._held = self._steps.held

    def run(self) -> Outcome:
        checkout, client = self._holder.session.checkout, self._holder.client
        with self._steps.holding(), throwaway(checkout, client, self._held.lease) as place:
            outcome = self._settle(self._merge(Merger(self._task, self._job, place, self._steps)))
        return outcome._replace(reason=self._steps.redact(outcome.reason))

    def _merge(self, merger: Merger) -> Verdict:
        try:
            return merger.land(self._why_not_push, self._interrupted.is_set, self._is_in_doubt)
        except (DibsError, OSError) as error:
            if self._interrupted.is_set():
                return STOPPED
            if self._held.lost.is_set():
                return Outcome("lost", str(self._held.error))
            if isinstance(error, GitError | OSError) or is_passing(error):
                return Outcome("deferred", str(error))
            raise

    def _why_not_push(self) -> Outcome | None:
        """The server's last word, since a push cannot be taken back."""
        self._patiently(self._held.renew)
        if self._held.lost.is_set():
            return Outcome("lost", str(self._held.error))
        return STOPPED if self._interrupted.is_set() else None

    def _is_in_doubt(self) -> bool:
        return self._held.lost.is_set() or self._held.is_overdue or self._interrupted.is_set()

    def _settle(self, verdict: Verdict) -> Outcome:
        if isinstance(verdict, Outcome):
            with suppress(DibsError):
                self._held.release(note=self._steps.redact(verdict.reason))
            return verdict
        self._steps.log.write(f"{verdict.reason}\n")
        try:
            return self._confirm(verdict) if isinstance(verdict, Landed) else self._report(verdict)
        except DibsError as error:
            if not (is_overtaken(error) or is_passing(error)):
                raise
            self._queue.set_aside(self._task_id, None)  # If it is still there, it would recur.
            return Outcome("lost", f"{verdict.reason} The server has not taken that. {error}")

    def _confirm(self, landed: Landed) -> Outcome:
        issue = self._end_with("confirm_merge", ref=self._task["ref"], commit=landed.commit)
        if issue["status"] != "done":
            return Outcome("lost", f"{landed.reason} But the issue is {issue['status']} now.")
        return Outcome("completed", landed.reason)

    def _report(self, problem: Problem) -> Outcome:
        note = self._steps.redact(f"{problem.reason}\n\n{problem.details}".strip())
        self._end_with("report_landing", task_id=self._task_id, problem=problem.kind, note=note)
        if problem.base:
            self._queue.set_aside(self._task_id, problem.base)
        return Outcome(problem.kind, problem.reason)

    def _end_with(self, operation: str, **arguments: Any) -> Any:
        client, held = self._holder.client, self._held
        return self._patiently(
            lambda: held.end_with(lambda: client.call_on(held.lease, operation, arguments))
        )

    def _patiently(self, call: Callable[[], object]) -> Any:
        return through_outage(
            call, self._interrupted.is_set if self._queue.is_loop else self._steps.must_end
        )
