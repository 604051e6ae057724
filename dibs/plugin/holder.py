"""Calls made as one session: what the session knows is filled in, and what it learns is kept."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from dibs.client import Client, Refused
from dibs.client.base import given, shortened
from dibs.client.resuming import through_expiry
from dibs.plugin import handover, ledger, notices
from dibs.plugin.session import Session

Send = Callable[[str, dict[str, Any]], Any]

TAKING_CALLS = ("claim_task", "claim_next_task", "start_work")
LISTING_CALLS = ("list_agent_inbox", "what_should_i_test_next")
FILING_CALLS = ("create_issue", "split_issue", "add_comment")
OVERLAP_CALLS = ("reserve_paths", "list_overlaps")
HEARING_CALLS = ("update_task_lease", "update_work")
SESSION_CALLS = (*TAKING_CALLS, *LISTING_CALLS, *FILING_CALLS, *OVERLAP_CALLS, *HEARING_CALLS)
# For this long a lost lease is still quoted, so that its finishing call is refused and does not
# pass as a plain write.
QUOTE_LOST_SECONDS = 3600
LONGEST_BRANCH = 255


class Holder:
    def __init__(self, client: Client, session: Session, send: Send | None = None) -> None:
        self.client = client
        self.session = session
        self.remarks: list[str] = []
        """What was done for the caller beyond the call itself, to be passed on."""
        self._send = send or (lambda operation, arguments: client.call(operation, **arguments))

    def call(self, operation: str, arguments: dict[str, Any]) -> Any:
        if operation not in ("start_work", "update_work"):
            return self._call(operation, arguments)
        arguments = handover.prepare(self, operation, arguments)
        try:
            reply = self._call(operation, arguments)
        except Refused as refusal:
            if not (claim_id := handover.take_over_to_finish(self, arguments, refusal)):
                raise
            reply = self._call(operation, arguments | {"claim_id": claim_id})
        handover.conclude(self, operation, arguments, reply)
        return reply

    @cached_property
    def agent(self) -> str:
        return self.client.login.agent or self.client.whoami()["agent"]

    def holds(self, hold: Mapping[str, Any]) -> bool:
        """The session alone does not say: agents that share a checkout share its commands' id."""
        return hold["session_id"] == self.session.id and hold["agent"] == self.agent

    def learn_leases(self) -> None:
        """Add the session's leases that its file lacks: moved by a resume, or taken elsewhere."""
        known = self.session.read()["leases"]
        for lease in self.client.list_holds(session_id=self.session.id)["leases"]:
            new = known.get(lease["task_id"], {}).get("generation") != lease["generation"]
            if new and self.holds(lease):
                task = self.client.get_task(lease["task_id"])
                ledger.add_lease(self.session, lease, task, fresh=False)

    def _call(self, operation: str, arguments: dict[str, Any]) -> Any:
        known = self._known(operation, arguments)
        arguments = arguments | {name: known[name] for name in known if arguments.get(name) is None}
        if operation in OVERLAP_CALLS or _hands_work_in(operation, arguments):
            self.send_footprint(arguments)
        try:
            reply = self._send_on_lease(operation, shortened(arguments))
        except Refused as refusal:
            ledger.record_refusal(self.session, operation, arguments, refusal)
            raise
        ledger.record_reply(self.session, operation, arguments, reply)
        if operation in HEARING_CALLS and "messages" in reply:
            with suppress(OSError):  # With no mailbox they are passed on as they came.
                self.session.mailbox.add(reply["messages"])
                reply["messages"] = self.session.mailbox.take(notices.TOOLS)
        return reply

    def fetch_messages(self) -> bool:
        """Into the session's mailbox. True if more wait until the model has been shown these."""
        mailbox = self.session.mailbox
        # A repeat does no harm, so it needs no receipt.
        quoted = {"session_id": self.session.id, "heard": mailbox.heard(), "request_id": None}
        reply = self.client.call("read_messages", **quoted)
        with suppress(OSError):  # They are not acknowledged, so they come again.
            mailbox.add(reply["messages"])
        return bool(reply["more_messages"])

    def send_footprint(self, before: Mapping[str, Any] | None = None) -> None:
        from dibs.plugin import footprints  # Few commands need all that it imports.

        with self.client.with_limits(timeout=footprints.REQUEST_SECONDS, retries=0) as client:
            sender = footprints.Sender(client, self.session.id)
            footprints.send_before(self.session, sender, before or {})

    def _send_on_lease(self, operation: str, arguments: dict[str, Any]) -> Any:
        """Commands typed in a shell renew nothing by themselves, so they are told of an expiry."""
        send = partial(self._send, operation)
        on_lease = operation == "update_task_lease" or operation in ledger.FINISHING_CALLS
        if not on_lease or self.session.kind == "shell":
            return send(arguments)
        return through_expiry(send, arguments, lambda: self._resume(operation, arguments))

    def _resume(self, operation: str, arguments: dict[str, Any]) -> None:
        """Where the lease is not known here, the call that is repeated meets its expiry again."""
        record = self.session.read()
        hold = ledger.hold_addressed(record, operation, arguments)
        for task_id, each in record["leases"].items():
            if each is hold:
                self.client.resume_lease(ledger.lease_of(task_id, each))
        if _hands_work_in(operation, arguments):  # The expired lease took no footprint.
            self.send_footprint(arguments)

    def _known(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        known: dict[str, Any] = {}
        if operation in (*SESSION_CALLS, *ledger.LEASE_REPORTS, *ledger.CLAIM_REPORTS):
            known["session_id"] = self.session.id
        if operation in HEARING_CALLS:
            known["heard"] = self.session.mailbox.heard()
        if operation in TAKING_CALLS:
            known["client"] = self.client.client
        if operation == "start_work" and not arguments.get("take_over"):
            known |= given(branch=self.session.checkout.branch())
        elif operation in ("update_work", *ledger.CLAIM_REPORTS):
            if hold := ledger.hold_addressed(self.session.read(), operation, arguments):
                known["session_id"] = hold["session_id"]
        elif operation == "update_task_lease":
            # A session that never held the task quotes any generation, and is told `lease_lost`.
            known |= self._lease_quoted(operation, arguments) or {"generation": 1}
            if arguments.get("action") == "complete" and arguments.get("commit") is None:
                known |= self._finished_work(arguments)
        elif operation in ledger.LEASE_REPORTS:
            known |= self._lease_quoted(operation, arguments)
        elif operation in ledger.FINISHING_CALLS:
            if arguments.get("generation") is not None or operation == "confirm_merge":
                known["session_id"] = self.session.id
            known |= self._lease_quoted(operation, arguments)
        return known

    def _finished_work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        hold = ledger.hold_addressed(self.session.read(), "update_task_lease", arguments)
        checkout = self.session.workplace()
        named = arguments.get("branch") or (hold and hold.get("branch_named"))
        branch = str(named) if named else checkout.branch()
        commit = checkout.finished_commit(branch, hold["started_at"] if hold else 0)
        is_acceptable = branch and branch.isprintable() and len(branch) <= LONGEST_BRANCH
        return given(commit=commit, branch=branch if is_acceptable else None)

    def _lease_quoted(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        hold = ledger.hold_addressed(self.session.read(), operation, arguments)
        if (not hold or hold["state"] != "held") and arguments.get("generation") is None:
            self.learn_leases()
            hold = ledger.hold_addressed(self.session.read(), operation, arguments)
        if not hold:
            return {}
        if operation in ledger.FINISHING_CALLS and hold["state"] != "held":
            recent = time.time() - hold["ended_at"] < QUOTE_LOST_SECONDS
            if hold["state"] == "ended" or not recent:
                return {}
        return {"session_id": hold["session_id"], "generation": hold["generation"]}


def _hands_work_in(operation: str, arguments: Mapping[str, Any]) -> bool:
    """Its footprint then goes on warning until it lands, so the last edits must be in it."""
    if operation == "update_issue":
        return arguments.get("status") == "in_review"
    return operation in HEARING_CALLS and arguments.get("action") == "complete"
