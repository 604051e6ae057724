"""The background of `dibs mcp`: it resumes claims, keeps leases alive, and fetches messages."""

import threading
import time
from contextlib import suppress

from dibs.client import DibsError
from dibs.client.held_lease import ends_hold, report_branch
from dibs.plugin import handover, ledger
from dibs.plugin.checkout import is_holding
from dibs.plugin.holder import Holder
from dibs.plugin.records import Hold

# An editor left open must not hold a task for ever.
ACTIVE_SECONDS = 3600
LONGEST_INTERVAL = 60
MESSAGES_INTERVAL = 10
# An agent that has made no call for this long is asked after only as often as a lease is renewed.
WORKING_SECONDS = 900
TICK_SECONDS = 0.5
RETRY_SECONDS = 2


class Keeper:
    def __init__(self, holder: Holder) -> None:
        self.holder = holder
        self.active_at = time.time()
        self._fetched_at = time.time()
        self._heard: list[int] = []
        self._has_more = False
        self._stop = threading.Event()

    def __enter__(self) -> "Keeper":
        if self.holder.session.kind == "process":  # A named one is not some editor's successor.
            handover.adopt_orphans(self.holder.session)
            with suppress(DibsError):  # Before the first tool call, if the server is there.
                handover.resume_adopted(self.holder)
        threading.Thread(target=self._run, name="dibs-keeper", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()

    def quiet_for(self, now: float) -> float:
        return now - max(self.active_at, self.holder.session.checkout.active_at())

    def tick(self, now: float) -> None:
        session = self.holder.session
        handover.resume_adopted(self.holder)
        quiet = self.quiet_for(now)
        if quiet >= ACTIVE_SECONDS:
            return
        record = session.read()
        for task_id, hold in record["leases"].items():
            interval = min(hold["ttl_seconds"] / 3, LONGEST_INTERVAL)
            if hold["state"] == "held" and abs(now - hold["renewed_at"]) >= interval:
                self._renew(task_id, hold)
        interval = MESSAGES_INTERVAL if quiet < WORKING_SECONDS else LONGEST_INTERVAL
        has_made_room = self._has_more and session.mailbox.heard() != self._heard
        if is_holding(record) and (has_made_room or abs(now - self._fetched_at) >= interval):
            self._fetched_at, self._heard = now, session.mailbox.heard()
            self._has_more = self.holder.fetch_messages()

    def _renew(self, task_id: str, hold: Hold) -> None:
        client, session = self.holder.client, self.holder.session
        lease = ledger.lease_of(task_id, hold)
        try:
            reply = client.update_task_lease(lease, "heartbeat")
        except DibsError as error:
            if not ends_hold(error):
                raise
            ledger.lose(session, "leases", task_id, hold, error.code, error.problem.get("reason"))
            return
        ledger.record_reply(session, "update_task_lease", lease, reply)
        report_branch(client, reply["lease"], session.branch_to_report(task_id))

    def _run(self) -> None:
        while True:
            pause: float = RETRY_SECONDS
            with suppress(DibsError):
                self.tick(time.time())
                pause = TICK_SECONDS
            if self._stop.wait(pause):
                return
