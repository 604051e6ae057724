"""One task under `dibs run`: the command's life, and the ending that it earns the lease."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from dibs.client import DibsError, HeldLease, Refused, types
from dibs.plugin import ledger
from dibs.plugin.holder import Holder
from dibs.runner.process import running

POLL_SECONDS = 0.1

Result = Literal["completed", "released", "failed", "lost", "interrupted"]


class Outcome(NamedTuple):
    result: Result
    reason: str = ""


@dataclass
class Attempt:
    holder: Holder
    grant: types.Grant
    command: Sequence[str]
    timeout: float
    interrupted: threading.Event
    output: int | None = None

    def run(self) -> Outcome:
        with HeldLease(self.holder.client, self.grant) as held:
            try:
                return self._settle(held, self._work(held))
            finally:
                self._release_claims()
                with self.holder.session.change() as record:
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

    def _settle(self, held: HeldLease, outcome: Outcome) -> Outcome:
        branch = self._branch_to_record()
        try:
            if outcome.result == "completed":
                try:
                    held.complete(branch=branch)
                    return outcome
                except Refused as refusal:
                    if refusal.status != 409:
                        raise
                    result: Result = "failed" if refusal.code == "work_not_done" else "lost"
                    outcome = Outcome(result, f"The command exited with 0. {refusal}")
            if outcome.result == "lost" and not isinstance(held.error, Refused | None):
                return outcome  # The server is away, and the lease has expired by now.
            failed = outcome.result == "failed"
            reply = held.release(failed=failed or None, note=outcome.reason, branch=branch)
        except Refused as refusal:
            if refusal.status not in (404, 409):
                raise
            return Outcome("lost", str(refusal))
        if not reply["already_done"]:
            return outcome
        state = reply["lease"]["state"]
        if state == "completed":
            return Outcome("completed")
        if state == "released":
            return self._released_by_command()
        return Outcome("lost", outcome.reason if outcome.result == "lost" else f"It had {state}.")

    def _released_by_command(self) -> Outcome:
        lease = self.grant["lease"]
        attempts = self.holder.client.get_task(lease["task_id"])["attempts"]
        if any(a["generation"] == lease["generation"] and a["failed"] for a in attempts):
            return Outcome("failed", "The command released it as failed.")
        return Outcome("released", "The command released it.")

    def _branch_to_record(self) -> str | None:
        """The checkout's branch, unless the command has named one itself."""
        with suppress(DibsError), self.holder.client.with_limits(timeout=5, retries=0) as client:
            leases = client.list_holds(session_id=self.holder.session.id)["leases"]
            if not any(lease["branch"] for lease in leases):
                return self.holder.session.checkout.branch()
        return None

    def _release_claims(self) -> None:
        with suppress(DibsError):
            for claim in self.holder.client.list_holds(session_id=self.holder.session.id)["claims"]:
                note = "Left open by a command under `dibs run`."
                arguments = {"claim_id": claim["claim_id"], "action": "release", "note": note}
                with suppress(Refused):
                    self.holder.call(
                        "update_work", arguments | {"session_id": self.holder.session.id}
                    )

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
