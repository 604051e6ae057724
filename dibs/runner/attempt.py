"""One task under `dibs run`: the command's life, and clearing up after it."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dibs.client import DibsError, HeldLease, Refused, Unreachable, types
from dibs.client.errors import is_passing
from dibs.plugin import ledger
from dibs.plugin.holder import Holder
from dibs.runner.process import running
from dibs.runner.settling import Outcome, settle

POLL_SECONDS = 0.1


@dataclass
class Attempt:
    holder: Holder
    grant: types.Grant
    command: Sequence[str]
    timeout: float
    interrupted: threading.Event
    output: int | None = None

    def run(self) -> Outcome:
        session = self.holder.session
        # A named session may have had claims before the command, and those are not its to lose.
        earlier_claims = self._claim_ids() if session.kind == "named" else set()
        with HeldLease(self.holder.client, self.grant) as held:
            try:
                return self._settle_through_outages(held, self._work(held))
            finally:
                self._release_claims(self._claim_ids() - earlier_claims)
                with session.change() as record:
                    if hold := record["leases"].get(held.lease["task_id"]):
                        ledger.end(hold)

    def _work(self, held: HeldLease) -> Outcome:
        """Run the command to its end, or until there is a reason to stop it."""
        task = json.dumps({**held.task, "lease": held.lease}) + "\n"
        deadline = time.monotonic() + self.timeout
        try:
            with running(self.command, task, self._environment(), self.output) as process:
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        return _outcome_of(process.wait(POLL_SECONDS))
                    if self.interrupted.is_set():
                        return Outcome("interrupted", "The runner was stopped.")
                    if held.lost.is_set() and not self._ended_by_command(held):
                        return Outcome("lost", str(held.error))
                    if time.monotonic() >= deadline:
                        return Outcome("failed", f"The command ran over {self.timeout:g} s.")
        except OSError as error:
            # The fault is this runner's, so the task is not marked as failed.
            held.release()
            raise DibsError(f"Cannot run {self.command[0]}: {error.strerror}.") from None

    def _ended_by_command(self, held: HeldLease) -> bool:
        """Whether the heartbeat was refused because the command itself finished or let go."""
        if not isinstance(held.error, Refused):
            return False
        if held.lease["state"] == "held":
            with suppress(DibsError):
                held.release()  # It is over, so this only answers how it ended.
        return held.lease["state"] in ("completed", "released")

    def _settle_through_outages(self, held: HeldLease, outcome: Outcome) -> Outcome:
        """Finished work is not given up for as long as its lease might still be in force."""
        while not isinstance(held.error, Unreachable) or outcome.result != "lost":
            try:
                return settle(held, self.holder, outcome)
            except DibsError as error:
                if not is_passing(error):
                    raise
                if held.lost.is_set() or self.interrupted.wait(1):
                    return Outcome("lost", str(error))
        return outcome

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
            "DIBS_TASK_ID": self.grant["lease"]["task_id"],
            "DIBS_GENERATION": str(self.grant["lease"]["generation"]),
        }
        if login.agent and environment.get("DIBS_KEY") != login.key:
            environment.pop("DIBS_KEY", None)
            environment["DIBS_AGENT"] = login.agent
        return environment


def _outcome_of(status: int) -> Outcome:
    if status == 0:
        return Outcome("completed")
    how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
    return Outcome("failed", f"The command {how}.")
