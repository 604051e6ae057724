"""One task under `dibs run`: the command's life, and clearing up after it."""

import os
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from dibs.client import DibsError, HeldLease, types
from dibs.client.errors import is_passing
from dibs.client.redaction import known_secrets, redact
from dibs.client.resuming import through_outage
from dibs.plugin import ledger
from dibs.plugin.holder import Holder
from dibs.runner.git import GitError
from dibs.runner.log_stream import LogStream
from dibs.runner.output import Listener, Output
from dibs.runner.process import Command, running
from dibs.runner.programs import Assignment, Program, Transcript
from dibs.runner.settling import Outcome, settle
from dibs.runner.workplace import Clearance, Workplace, workplace

POLL_SECONDS = 0.1
STDERR = 2
TRY_LATER = 75  # EX_TEMPFAIL
UNCHANGED = "The command exited with 0, but made no commit and changed no file."


@dataclass(frozen=True)
class Job:
    """What is the same for each of a runner's attempts."""

    program: Program
    timeout: float
    stdout: int | None
    in_loop: bool
    worktree: bool = False
    setup: str | None = None
    """A shell command that prepares the folder for the agent."""
    verify: str | None = None
    """A shell command that must pass before the task is completed."""
    stderr: int | None = STDERR
    listeners: tuple[Listener, ...] = ()
    """They are given all that the attempt prints, for a runner that shows several at once."""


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
        self._held = HeldLease(holder.client, grant, self._branch)
        self._held.patience = 0  # The waiting is done here, where a signal can end it.
        self._deadline = time.monotonic() + job.timeout
        self._workplace = Workplace()
        self._last_output = ""
        self.transcript = Transcript()
        self._secrets = known_secrets(holder.client.login.key)
        self._log = LogStream(holder.client, grant["lease"], self._secrets, interrupted)

    def run(self) -> Outcome:
        session = self.holder.session
        # A named session may have had claims before the command, and those are not its to lose.
        earlier_claims = self._claim_ids() if session.kind == "named" else set()
        with self._log, self._held, ExitStack() as stack:
            try:
                return self._work_and_settle(stack)
            finally:
                self._release_claims(self._claim_ids() - earlier_claims)
                with session.change() as record:
                    if hold := record["leases"].get(self.task_id):
                        ledger.end(hold)

    def _work_and_settle(self, stack: ExitStack) -> Outcome:
        try:
            self._workplace = stack.enter_context(workplace(self.holder.session.checkout))
            outcome = self._work()
        except DibsError:
            with suppress(DibsError):  # The fault is this runner's, so the task has not failed.
                self._held.release()
            raise
        try:
            outcome = self._settle(outcome)
        finally:
            self._clear(outcome)
        return outcome._replace(reason=f"{outcome.reason} {self.clearance.remark}".strip())

    def _work(self) -> Outcome:
        with suppress(DibsError):  # The grant may have waited for a runner that was stopped.
            self._held.renew()
        if self._held.lost.is_set():
            return Outcome("lost", str(self._held.error))
        task = {**self._held.task, "lease": self._held.lease}
        outcome = self._run_program(Assignment(task, Path.cwd(), self._environment()))
        if outcome.result == "completed" and self.grant["task"]["source"] == "bug":
            try:
                if self._workplace.is_untouched():
                    return Outcome("failed", UNCHANGED)
            except GitError as error:
                return Outcome("failed", f"The command exited with 0. {error}")
        return outcome

    def _run_program(self, assignment: Assignment) -> Outcome:
        with self.job.program.launch(assignment) as launch:
            self.transcript = launch.transcript
            listeners = [*self.job.listeners, self._log.write]
            output = Output(self.job.stdout, self.job.stderr, launch.transcript, listeners)
            try:
                with running(launch.argv, launch.stdin, launch.environment, output) as command:
                    outcome = self._watch(command)
            except OSError as error:
                raise DibsError(f"Cannot run {launch.argv[0]}: {error.strerror}.") from None
            finally:
                output.drain(self._must_end)
        self._last_output = output.ending(self._secrets)
        return outcome

    def _watch(self, command: Command) -> Outcome:
        """Let the command run to its end, or until there is a reason to stop it."""
        held, deadline = self._held, self._deadline
        while (status := command.wait(POLL_SECONDS)) is None:
            self._deadline = deadline + command.suspended_seconds
            if command.paused:
                with suppress(DibsError):
                    held.renew()
            if held.lost.is_set() and not self._ended_by_command():
                return Outcome("lost", str(held.error))
            if command.paused and (held.lost.is_set() or not held.is_overdue):
                command.go_on()
            if self.interrupted.is_set():
                return Outcome("interrupted", "The runner was stopped.")
            if time.monotonic() >= self._deadline:
                return Outcome("failed", f"The command ran over {self.job.timeout:g} s.")
        return _outcome_of(status)

    def _ended_by_command(self) -> bool:
        """Whether the heartbeat was refused because the command itself finished or let go."""
        held = self._held
        if held.lease["state"] == "held":
            with suppress(DibsError):
                held.release()  # It is over, so this only answers how it ended.
        return held.lease["state"] in ("completed", "released")

    def _settle(self, outcome: Outcome) -> Outcome:
        try:
            return through_outage(
                lambda: settle(self._held, self.holder.client, outcome, self._handoff),
                self._must_end,
            )
        except DibsError as error:
            if not is_passing(error):
                raise
            return Outcome("lost", f"{outcome.reason} {error}".strip())

    def _must_end(self) -> bool:
        return self.interrupted.is_set() or time.monotonic() >= self._deadline

    def _handoff(self, outcome: Outcome) -> types.Handoff:
        self._clear(outcome)
        note = redact(f"{outcome.reason} {self.clearance.remark}".strip(), self._secrets)
        if outcome.result == "failed" and self._last_output:
            note += f"\n\nIts output ended with:\n{self._last_output}"
        return {"note": note or None, "branch": self.clearance.branch}

    def _clear(self, outcome: Outcome) -> None:
        """Once, and once more if work that seemed finished is then refused."""
        finished = outcome.result == "completed"
        if self._cleared_as & {finished, False} or (finished and not self.job.in_loop):
            return
        self._cleared_as.add(finished)
        clearance = self._workplace.clear(self.task_id, finished=finished)
        remark = f"{self.clearance.remark} {clearance.remark}".strip()
        self.clearance = clearance._replace(remark=remark)

    def _branch(self) -> str | None:
        """The checkout's branch, unless the command has named one or the checkout is put back."""
        session = self.holder.session
        named = session.read()["leases"].get(self.task_id, {}).get("branch_named")
        return None if named or self._cleared_as else session.checkout.branch()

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

    def _environment(self) -> dict[str, str]:
        login = self.holder.client.login
        environment = os.environ | {
            "DIBS_URL": login.url,
            "DIBS_SESSION": self.holder.session.id,
            "DIBS_TASK_ID": self.task_id,
            "DIBS_GENERATION": str(self.grant["lease"]["generation"]),
        }
        if login.agent and environment.get("DIBS_KEY") != login.key:
            environment.pop("DIBS_KEY", None)
            environment["DIBS_AGENT"] = login.agent
        return environment


def _outcome_of(status: int) -> Outcome:
    if status == 0:
        return Outcome("completed")
    if status == TRY_LATER:
        return Outcome("deferred", f"The command exited with {status}, to be tried later.")
    how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
    return Outcome("failed", f"The command {how}.")
