"""One task under `dibs run`: prepare, run the agent, save its work, check it, end the lease."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

from dibs.client import DibsError, types
from dibs.client.errors import is_overtaken, is_passing
from dibs.client.resuming import through_outage
from dibs.log_limits import OUTPUT_FOLLOWS
from dibs.plugin import footprints
from dibs.plugin.holder import Holder
from dibs.runner.git import GitError
from dibs.runner.job import Job
from dibs.runner.reviewing import NothingToReview, ReviewPlace
from dibs.runner.settling import AS_ASKED, Outcome, settle, why_it_waits
from dibs.runner.steps import Steps
from dibs.runner.supervision import Check, Supervision
from dibs.runner.workplace import Clearance, SavedWork, Workplace, workplace
from dibs.runner.worktrees.lifetime import own_worktree
from dibs.runner.worktrees.throwaway import throwaway

Answer = TypeVar("Answer")


class Attempt:
    def __init__(
        self, holder: Holder, grant: types.Grant, job: Job, interrupted: threading.Event
    ) -> None:
        self.holder = holder
        self.grant = grant
        self.job = job
        self.interrupted = interrupted
        self.task_id = grant["lease"]["task_id"]
        self.clearance = Clearance()
        self._cleared_as: set[bool] = set()
        self._steps = Steps(holder, grant, job, interrupted, self._branch)
        self._held = self._steps.held
        self._held.on_messages = holder.session.mailbox.add
        self._supervision = Supervision(holder.client, self.task_id, grant["lease"]["generation"])
        impatient = holder.client.with_limits(timeout=footprints.REQUEST_SECONDS, retries=0)
        self._footprints = footprints.Sender(impatient, holder.session.id)
        self._is_issue = grant["task"]["source"] == "bug"
        self._only_looks = grant["task"]["source"] in ("review", "merge")
        self._check_command = job.verify if self._is_issue else None
        self._is_supervised = False
        self._place = Workplace()
        self._work = SavedWork()
        self._check: Check | None = None
        self._output_to_show = ""
        self._question: str | None = None

    def run(self) -> Outcome:
        session = self.holder.session
        with suppress(OSError):
            session.mailbox.empty()  # of the session's last task
        # A named session may have had claims before the command, and those are not its to lose.
        earlier_claims = self._claim_ids() if session.kind == "named" else set()
        with self._steps.holding(), ExitStack() as stack:
            try:
                return self._work_and_settle(stack)
            finally:
                self._release_claims(self._claim_ids() - earlier_claims)

    def _work_and_settle(self, stack: ExitStack) -> Outcome:
        try:
            outcome = self._make_attempt(stack)
        except (DibsError, OSError) as error:
            if not (ending := self._ending_for(error)):
                with suppress(DibsError):  # The fault is this runner's, so the task has not failed.
                    self._finish_record()
                    self._held.release()
                raise
            outcome = ending
        try:
            outcome = self._settle(outcome)
        finally:
            self._clear(outcome)
        return outcome._replace(reason=self._in_words(outcome))

    def _ending_for(self, error: DibsError | OSError) -> Outcome | None:
        """None for an error that the next task would meet too, and that no waiting mends."""
        if isinstance(error, NothingToReview):
            self._question = f"{error} Push it and requeue this task, or send the issue back."
            return Outcome("released", str(error))
        if isinstance(error, GitError | OSError):
            return Outcome("deferred", str(error)) if self.job.worktree else None
        if is_overtaken(error):
            return Outcome("lost", str(error))
        return Outcome("deferred", str(error)) if is_passing(error) else None

    def _make_attempt(self, stack: ExitStack) -> Outcome:
        with suppress(DibsError):  # The grant may have waited for a runner that was stopped.
            self._held.renew()
        if self._held.lost.is_set():
            return Outcome("lost", str(self._held.error))
        self._enter_workplace(stack)
        try:
            outcome = self._set_up() or self._run_agent()
        finally:
            self._work = self._place.save(self._may_advance, self.interrupted.is_set)
        if outcome.result == "completed":
            self._send_footprint()  # The one that waits to land.
        return self._judge(outcome)

    def _enter_workplace(self, stack: ExitStack) -> None:
        holder, supervision = self.holder, self._supervision
        checkout, is_stopped = holder.session.checkout, self.interrupted.is_set
        if self._only_looks and self.job.worktree:
            place = stack.enter_context(throwaway(checkout, holder.client, self.grant["lease"]))
            self._place = ReviewPlace(place, self.grant["task"], is_stopped)
            return
        self._place = stack.enter_context(
            own_worktree(checkout, holder.client, self.grant, supervision, is_stopped)
            if self.job.worktree
            else workplace(checkout)
        )
        if self.job.worktree or self._check_command:
            self._is_supervised = True
            command = self._check_command and self._steps.redact(self._check_command)
            self._patiently(
                lambda: supervision.begin(self._held.lease, command, self._place.branch)
            )

    def _set_up(self) -> Outcome | None:
        """Why the agent cannot start, if it cannot."""
        outcome = self._run_setup()
        if outcome.result == "failed":
            # If the task's own branch has broken the set-up, only its agent can mend that.
            with self._place.on_default_branch() as is_elsewhere:
                outcome = self._run_setup() if is_elsewhere else outcome
        if outcome.result == "failed":
            outcome = outcome._replace(result="deferred")
        if outcome.result == "deferred":
            self._output_to_show = self._steps.last_output
        is_ready = outcome.result == "completed"
        if is_ready or not self._place.is_own:
            self._place.begin(was_set_up=bool(self.job.setup))
        return None if is_ready else outcome

    def _set_up_again(self) -> Outcome:
        """For the check. One that fails on the default branch too is no fault of the work."""
        outcome = self._run_setup()
        if outcome.result != "failed":
            return outcome
        output = self._steps.last_output
        with self._place.on_default_branch() as is_elsewhere:
            if not (is_elsewhere and self._run_setup().result == "completed"):
                outcome, self._output_to_show = outcome._replace(result="deferred"), output
        self._steps.last_output = output
        return outcome

    def _run_setup(self) -> Outcome:
        if not self.job.setup:
            return Outcome("completed")
        return self._steps.run_in_shell("The set-up", self.job.setup, self._place)

    def _run_agent(self) -> Outcome:
        with footprints.Watch(self._send_footprint):
            outcome = self._steps.run_agent(self._place)
        if outcome.result == "deferred":
            self._output_to_show = self._steps.last_output
        return outcome

    def _send_footprint(self) -> None:
        if not self._only_looks:
            with footprints.only_advice():
                generation = self._held.lease["generation"]
                self._footprints.send_if_changed(self._place.folder, [self.task_id], generation)

    def _may_advance(self) -> bool:
        """Whether the task's branch is still this attempt's: nobody has held the task since."""
        is_doubtful = self._held.lost.is_set() or self._held.is_overdue
        return not self._supervision.has_successor(assume=is_doubtful)

    def _judge(self, outcome: Outcome) -> Outcome:
        asked = self._is_supervised and self._patiently(
            lambda: self._supervision.record(self._work)
        )
        if asked and outcome.result != "lost":
            outcome = AS_ASKED[asked]
        if outcome.result == "completed" and self._work.fault:
            return Outcome("deferred")
        if outcome.result == "completed" and self._is_issue:
            outcome = self._judge_issue(is_vouched_for=bool(asked))
        if outcome.result == "completed" and self.grant["task"]["source"] == "review":
            # If it did give one, that has ended the lease, as settling finds.
            outcome = Outcome("failed", "The command exited with 0, but gave no verdict.")
        if outcome.result == "failed" and (fault := self._place.fault()):
            return Outcome("deferred", f"{outcome.reason} {fault}")
        return outcome

    def _judge_issue(self, *, is_vouched_for: bool) -> Outcome:
        """An agent that completes its task itself may have done the work elsewhere."""
        try:
            if unfit := self._place.why_unfit():
                return Outcome("failed", f"The command {unfit}.")
            is_checked = bool(self._check_command)
            untouched = "" if is_vouched_for else self._place.why_untouched(is_checked=is_checked)
        except GitError as error:
            return Outcome("failed", f"The command exited with 0. {error}")
        if not (untouched or self._check_command):
            return Outcome("completed")
        task = self._patiently(lambda: self.holder.client.get_task(self.task_id))
        if reason := why_it_waits(task, is_untouched=bool(untouched)):
            return Outcome("released", reason)
        if untouched:
            return Outcome("failed", f"The command exited with 0, but {untouched}.")
        return self._run_check()

    def _run_check(self) -> Outcome:
        assert self._check_command
        if self._place.has_loose_ends():
            with suppress(DibsError):
                self._held.renew()  # It records the branch on which the command ended.
            self._clear_as(finished=True)
        with self._place.checking() as commit:
            self._work = self._work._replace(commit=commit or "")
            outcome = self._set_up_again() if self._place.is_own else Outcome("completed")
            if outcome.result == "completed":
                outcome = self._steps.run_in_shell("The check", self._check_command, self._place)
        if outcome.result in ("completed", "failed"):
            self._check = Check(outcome.result == "completed", self._steps.last_output)
        return outcome

    def _settle(self, outcome: Outcome) -> Outcome:
        def record_and_settle() -> Outcome:
            self._finish_record()
            return settle(self._held, self.holder.client, outcome, self._handoff, self._question)

        try:
            settled = self._patiently(record_and_settle)
            # If a restore has undone the final record, the server has only noted the ending.
            is_put_off = settled.result != "lost" and self._held.lease["state"] == "held"
            return self._patiently(record_and_settle) if is_put_off else settled
        except DibsError as error:
            if not is_passing(error):
                raise
            return Outcome("lost", f"{outcome.reason} {error}".strip())

    def _finish_record(self) -> None:
        if self._is_supervised:
            self._supervision.finish(self._work, self._check)

    def _patiently(self, call: Callable[[], Answer]) -> Answer:
        return through_outage(call, self._steps.must_end)

    def _handoff(self, outcome: Outcome) -> types.Handoff:
        self._clear(outcome)
        note = self._in_words(outcome)
        output = self._steps.last_output if outcome.result == "failed" else self._output_to_show
        if output:
            note += f"\n\n{OUTPUT_FOLLOWS}\n{output}"
        summary = self._steps.redact(self._steps.transcript.summary)
        if outcome.result == "completed":
            note = f"{summary}\n\n{note}".strip()
        elif summary not in output:
            note += f"\n\nThe agent's last message:\n{summary}"
        handoff: types.Handoff = {"note": note or None, "branch": self.clearance.branch}
        if self._is_supervised:  # Said again, since a restore may have undone the record.
            handoff["branch"] = handoff["branch"] or self._work.branch or None
            handoff["commit"] = self._work.commit or None
        elif outcome.result == "completed" and self._is_issue:
            handoff["commit"] = self._place.finished_commit()
        return handoff

    def _in_words(self, outcome: Outcome) -> str:
        parts = (outcome.reason, self._work.fault, self._work.remark, self.clearance.remark)
        return self._steps.redact(" ".join(filter(None, parts)))

    def _clear(self, outcome: Outcome) -> None:
        finished = outcome.result == "completed"
        if self.job.in_loop or not finished:
            self._clear_as(finished=finished)

    def _clear_as(self, *, finished: bool) -> None:
        """Once, and once more if work that seemed finished is then refused."""
        if self._cleared_as & {finished, False}:
            return
        self._cleared_as.add(finished)
        clearance = self._place.clear(self.task_id, finished=finished)
        remark = f"{self.clearance.remark} {clearance.remark}".strip()
        self.clearance = clearance._replace(remark=remark)

    def _branch(self) -> str | None:
        """For heartbeats. A worktree's is recorded, and a checkout that is put back has none."""
        is_elsewhere = self.job.worktree or self._only_looks or self._cleared_as
        return None if is_elsewhere else self.holder.session.branch_to_report(self.task_id)

    def _claim_ids(self) -> set[int]:
        with suppress(DibsError), self.holder.client.with_limits(timeout=10, retries=2) as client:
            holds = client.list_holds(session_id=self.holder.session.id)
            return {claim["claim_id"] for claim in holds["claims"]}
        return set()

    def _release_claims(self, claim_ids: set[int]) -> None:
        note = "Left open by a command under `dibs run`."
        release = {"session_id": self.holder.session.id, "action": "release", "note": note}
        for claim_id in claim_ids:
            with suppress(DibsError):
                self.holder.call("update_work", release | {"claim_id": claim_id})
