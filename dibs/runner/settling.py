"""Ends a lease as its command's ending deserves, unless something else has ended it first."""

from typing import Literal, NamedTuple

from dibs.client import HeldLease, Refused
from dibs.plugin.holder import Holder


class Outcome(NamedTuple):
    result: Literal["completed", "released", "failed", "lost", "interrupted"]
    reason: str = ""


def settle(held: HeldLease, holder: Holder, outcome: Outcome) -> Outcome:
    """What became of the task, given how the command ended."""
    try:
        branch = _branch_to_record(held, holder)
        if outcome.result == "completed":
            outcome = _complete(held, branch)
        if outcome.result == "completed":
            return outcome
        failed = outcome.result == "failed"
        reply = held.release(failed=failed or None, note=outcome.reason, branch=branch)
    except Refused as refusal:
        if refusal.status not in (404, 409):
            raise
        return Outcome("lost", str(refusal))
    if not reply["already_done"]:
        return outcome
    match reply["lease"]["state"]:
        case "completed":
            return Outcome("completed")
        case "released":
            return _released_by_command(held, holder)
    return Outcome("lost", "Its lease had expired.")


def _complete(held: HeldLease, branch: str | None) -> Outcome:
    try:
        held.complete(branch=branch)
    except Refused as refusal:
        if refusal.status != 409:
            raise
        reason = f"The command exited with 0. {refusal}"
        return Outcome("failed" if refusal.code == "work_not_done" else "lost", reason)
    return Outcome("completed")


def _released_by_command(held: HeldLease, holder: Holder) -> Outcome:
    attempts = holder.client.get_task(held.lease["task_id"])["attempts"]
    if any(each["generation"] == held.lease["generation"] and each["failed"] for each in attempts):
        return Outcome("failed", "The command released it as failed.")
    return Outcome("released", "The command released it.")


def _branch_to_record(held: HeldLease, holder: Holder) -> str | None:
    """The checkout's branch, unless the command has named one itself."""
    leases = holder.client.list_holds(session_id=holder.session.id)["leases"]
    named = any(each["branch"] for each in leases if each["task_id"] == held.lease["task_id"])
    return None if named else holder.session.checkout.branch()
