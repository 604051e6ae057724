"""The commands of one attempt, each watched to its end, and the lease and log that they share."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dibs.client import DibsError, HeldLease, types
from dibs.client.redaction import known_secrets, redact
from dibs.plugin import MESSAGES, ledger
from dibs.plugin.holder import Holder
from dibs.runner.job import Job
from dibs.runner.log_stream import LogStream
from dibs.runner.output import Output
from dibs.runner.process import Command, running
from dibs.runner.programs import Assignment, Launch, Transcript
from dibs.runner.settling import Outcome
from dibs.runner.usage_reports import UsageReports
from dibs.runner.workplace import Workplace

POLL_SECONDS = 0.1
TRY_LATER = 75  # EX_TEMPFAIL
TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)
SHUTDOWN_SECONDS = 3
SHELL = ("cmd", "/c") if sys.platform == "win32" else ("sh", "-c")
HOLDERS_VARIABLES = ("DIBS_KEY", "DIBS_AGENT", "DIBS_SESSION", MESSAGES)
DIBS_KEY = re.compile(r"\bdibs_[\w-]{43}(?![\w-])")
STOPPED = Outcome("interrupted", "The runner was stopped.")


class Steps:
    def __init__(
        self,
        holder: Holder,
        grant: types.Grant,
        job: Job,
        interrupted: threading.Event,
        branch: Callable[[], str | None],
    ) -> None:
        """`branch` tells heartbeats where the work is."""
        self.held = HeldLease(holder.client, grant, branch)
        self.held.patience = 0  # The attempt does the waiting, where a signal can end it.
        self._secrets = known_secrets(holder.client.login.key)
        self.log = LogStream(holder.client, grant["lease"], self._secrets, interrupted)
        self.transcript = Transcript()
        """The agent's."""
        self.last_output = ""
        """The end of the latest command's, without secrets."""
        self._usage = UsageReports(holder.client, grant["lease"], interrupted)
        self._session = holder.session
        self._job = job
        self._interrupted = interrupted
        self._listeners = [*job.listeners, self.log.write]
        self._deadline = time.monotonic() + job.timeout
        self._environment = _holders_environment(holder, self.held)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Renew the lease, and send its log and usage, for the length of the block."""
        with self.log, self._usage, self.held:
            try:
                yield
            finally:
                ledger.end_lease(self._session, self.held.lease["task_id"])

    def redact(self, text: str) -> str:
        return redact(text, self._secrets)

    def run_agent(self, place: Workplace) -> Outcome:
        job, task = self._job, {**self.held.task, **place.briefing(), "lease": self.held.lease}
        assert job.program
        environment = self._environment | {"PWD": str(place.folder)}
        assignment = Assignment(task, place.folder, environment, job.verify, place.is_own)
        with job.program.launch(assignment) as launch, self._usage.following(launch.transcript):
            self.transcript = launch.transcript
            outcome = self._run("The command", launch, place)
        if self.transcript.outage and outcome.result in ("completed", "failed", "deferred"):
            return Outcome("deferred", self.transcript.outage)
        if self.transcript.error and outcome.result in ("completed", "failed"):
            return Outcome("failed", self.transcript.error)
        return outcome

    def run_in_shell(self, what: str, script: str, place: Workplace) -> Outcome:
        """This is the repository's code, outside any sandbox, so it is given no key."""
        environment = {
            name: value
            for name, value in self._environment.items()
            if name not in HOLDERS_VARIABLES and not DIBS_KEY.search(value)
        }
        for listener in self._listeners:
            listener(f"$ {script}\n")
        launch = Launch(
            [*SHELL, script], "", environment | {"PWD": str(place.folder)}, Transcript()
        )
        return self._run(f"{what} `{script}`", launch, place)

    def must_end(self) -> bool:
        return self._interrupted.is_set() or time.monotonic() >= self._deadline

    def _run(self, what: str, launch: Launch, place: Workplace) -> Outcome:
        if self._interrupted.is_set():
            return STOPPED
        job = self._job
        self._deadline = time.monotonic() + job.timeout
        output = Output(job.stdout, job.stderr, launch.transcript, self._listeners)
        try:
            with running(launch, output, place.folder, self._environment, place.locks) as command:
                outcome = self._watch(what, command)
                status = command.wait(0)
        except OSError as error:
            raise DibsError(f"Cannot run {launch.argv[0]}: {error.strerror}.") from None
        finally:
            output.drain(self.must_end)
        if status is not None:
            launch.transcript.read_exit(status)
        self.last_output = output.ending(self._secrets)
        return outcome

    def _watch(self, what: str, command: Command) -> Outcome:
        """Let the command run to its end, or until there is a reason to stop it."""
        held, deadline = self.held, self._deadline
        while (status := command.wait(POLL_SECONDS)) is None:
            self._deadline = deadline + command.suspended_seconds
            if command.paused:
                with suppress(DibsError):
                    held.renew()
            if held.lost.is_set() and not self._ended_by_command():
                return Outcome("lost", str(held.error))
            if command.paused and (held.lost.is_set() or not held.is_overdue):
                command.go_on()
            if self._interrupted.is_set():
                return STOPPED
            if time.monotonic() >= self._deadline:
                return Outcome("failed", f"{what} ran over {self._job.timeout:g} s.")
        # A shutdown signals every process at once, and the command may be the first to go.
        if status in TERMINATED and self._interrupted.wait(SHUTDOWN_SECONDS):
            return STOPPED
        return _outcome_of(what, status)

    def _ended_by_command(self) -> bool:
        """Whether the heartbeat was refused because the command itself finished or let go."""
        held = self.held
        if held.lease["state"] == "held":
            with suppress(DibsError):
                held.release()  # It is over, so this only answers how it ended.
        return held.lease["state"] in ("completed", "released")


def _holders_environment(holder: Holder, held: HeldLease) -> dict[str, str]:
    login = holder.client.login
    environment = os.environ | {
        "DIBS_URL": login.url,
        "DIBS_SESSION": holder.session.id,
        "DIBS_TASK_ID": held.lease["task_id"],
        "DIBS_GENERATION": str(held.lease["generation"]),
        MESSAGES: holder.session.mailbox.path,
    }
    if login.agent and environment.get("DIBS_KEY") != login.key:
        environment.pop("DIBS_KEY", None)
        environment["DIBS_AGENT"] = login.agent
    return environment


def _outcome_of(what: str, status: int) -> Outcome:
    if status == 0:
        return Outcome("completed")
    if status == TRY_LATER:
        return Outcome("deferred", f"{what} exited with {status}, to be tried later.")
    how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
    return Outcome("failed", f"{what} {how}.")
