"""The commands of one attempt: its set-up, its agent and its check, each watched to its end."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from dibs.client import DibsError, HeldLease
from dibs.plugin import MESSAGES
from dibs.plugin.holder import Holder
from dibs.runner.job import Job
from dibs.runner.output import Listener, Output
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
        held: HeldLease,
        job: Job,
        interrupted: threading.Event,
        log: Listener,
        secrets: Collection[str],
    ) -> None:
        self.transcript = Transcript()
        """The agent's."""
        self.usage = UsageReports(holder.client, held.lease, interrupted)
        self.last_output = ""
        """The end of the latest command's, without secrets."""
        self._holder = holder
        self._held = held
        self._job = job
        self._interrupted = interrupted
        self._listeners = [*job.listeners, log]
        self._secrets = secrets
        self._deadline = time.monotonic() + job.timeout
        self._environment = _holders_environment(holder, held)

    def run_agent(self, place: Workplace) -> Outcome:
        job, task = self._job, {**self._held.task, **place.briefing(), "lease": self._held.lease}
        assert job.program
        environment = self._environment | {"PWD": str(place.folder)}
        assignment = Assignment(task, place.folder, environment, job.verify, place.is_own)
        with job.program.launch(assignment) as launch, self.usage.following(launch.transcript):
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
        job, words = self._job, [_located(launch.argv[0], place.folder), *launch.argv[1:]]
        self._deadline = time.monotonic() + job.timeout
        output = Output(job.stdout, job.stderr, launch.transcript, self._listeners)
        try:
            with running(
                words,
                launch.stdin,
                launch.environment,
                output,
                folder=place.folder,
                holders_environment=self._environment,
                locks=place.locks,
            ) as command:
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
        held = self._held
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


def _located(program: str, folder: Path) -> str:
    """A script that is not in the repository is found from where the runner was started."""
    is_elsewhere = Path(program).name != program and not (folder / program).exists()
    return str(Path(program).absolute()) if is_elsewhere else program


def _outcome_of(what: str, status: int) -> Outcome:
    if status == 0:
        return Outcome("completed")
    if status == TRY_LATER:
        return Outcome("deferred", f"{what} exited with {status}, to be tried later.")
    how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
    return Outcome("failed", f"{what} {how}.")
