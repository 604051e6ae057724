"""The loop of `dibs run`: lease a task, make an attempt at it, and go on."""

import json
import signal
import sys
import threading
from typing import Any

import click

from dibs.client import DibsError, Unreachable
from dibs.client.errors import is_passing
from dibs.commands.base import ERROR, NO_WORK, REFUSED, Invocation
from dibs.commands.leases import LONGEST_WAIT
from dibs.commands.output import one_line, say
from dibs.plugin.checkout import Checkout
from dibs.plugin.holder import Holder
from dibs.plugin.session import Session
from dibs.runner.attempt import Attempt, Job
from dibs.runner.process import suspend
from dibs.runner.settling import Outcome

FAILURES_IN_A_ROW = 3
LONGEST_RETRY_PAUSE = 30
STATUSES = {"completed": 0, "released": 0, "failed": ERROR, "lost": REFUSED}


class Runner:
    def __init__(self, this: Invocation, job: Job, filters: dict[str, Any]) -> None:
        client = this.client
        session = Session.for_process(Checkout(), client.login.identity, this.session_name, "run")
        client.session_id, client.client = session.id, "dibs-run"
        self.holder = Holder(client, session)
        self.as_json = this.as_json
        self.job = job
        self.filters = filters
        self.signal = 0
        self._interrupted = threading.Event()
        self._asking = client.with_limits(timeout=30, retries=3)
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._interrupt)
        if sys.platform != "win32" and signal.getsignal(signal.SIGTSTP) != signal.SIG_IGN:
            signal.signal(signal.SIGTSTP, suspend)

    def work_once(self) -> int:
        if outcome := self._attempt(wait=False):
            return STATUSES.get(outcome.result, ERROR)
        say("dibs: no work.", err=True)
        return NO_WORK

    def work_on(self, backoff: float, *, wait: bool) -> int:
        failures = outages = 0
        while not self.signal:
            try:
                outcome = self._attempt(wait=wait)
            except DibsError as error:
                if not (is_passing(error) or error.code == "too_many_leases"):
                    raise
                outages += 1
                say(f"dibs: {error} Trying again.", err=True)
                self._interrupted.wait(min(2 ** min(outages, 10), LONGEST_RETRY_PAUSE))
                continue
            outages = 0
            if outcome is None:
                if not wait:
                    break
                self._interrupted.wait(1)  # A server that is stopping answers at once.
            elif outcome.result == "completed":
                failures = 0
            elif outcome.result == "failed":
                failures += 1
                if failures == FAILURES_IN_A_ROW:
                    say(f"dibs: stopping after {failures} failures in a row.", err=True)
                    return ERROR
                self._interrupted.wait(backoff * 2 ** (failures - 1))
        return 0

    def _attempt(self, *, wait: bool) -> Outcome | None:
        arguments = self.filters | ({"wait_seconds": LONGEST_WAIT} if wait else {})
        try:
            grant = Holder(self._asking, self.holder.session).call("claim_next_task", arguments)
        except Unreachable:
            if self.signal:
                return None
            raise
        if not grant["lease"]:
            return None
        task_id = grant["lease"]["task_id"]
        say(f"dibs: working on {task_id}: {one_line(grant['task']['title'])}", err=True)
        attempt = Attempt(self.holder, grant, self.job, self._interrupted)
        outcome = attempt.run()
        say(f"dibs: {task_id} {outcome.result}. {outcome.reason}".rstrip(), err=True)
        if self.as_json:
            click.echo(json.dumps({"task_id": task_id, **outcome._asdict()}))
        if self.job.in_loop and not attempt.clearance.is_clear:
            raise DibsError("Stopping, so that no other task starts on those changes.")
        return outcome

    def _interrupt(self, number: int, frame: object) -> None:
        self.signal = number
        # In a thread, because the code that was interrupted may hold these events' locks.
        threading.Thread(target=self._wind_down).start()

    def _wind_down(self) -> None:
        self._interrupted.set()
        self._asking.transport.abort()
