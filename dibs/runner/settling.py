"""Ends a lease as its command's ending deserves, unless something else has ended it first."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from dibs.client import Client, HeldLease, Refused, types
from dibs.client.errors import is_overtaken

Ending = Literal["completed", "released", "failed", "deferred", "lost", "interrupted"]
LandingProblem = Literal[
    "conflict", "check_failed", "default_branch_red", "push_refused", "not_pushed"
]


class Outcome(NamedTuple):
    result: Ending | LandingProblem
    """`deferred` is released unharmed, because the fault is the runner's or the provider's."""
    reason: str = ""


AS_ASKED = {
    "complete": Outcome("completed"),
    "release": Outcome("released", "The command released it."),
    "fail": Outcome("failed", "The command released it as failed."),
}
WAITING = {
    "has_children": "It waits for its unfinished children.",
    "blocked": "It waits for the issues that block it.",
}


def why_it_waits(task: types.Task, *, is_untouched: bool) -> str:
    """An agent that has only split its task, or found it blocked, has not failed."""
    if task["cause"] == "on_hold" and is_untouched:
        return "It is on hold."
    return WAITING.get(task["cause"] or "", "")


def settle(
    held: HeldLease,
    client: Client,
    outcome: Outcome,
    handoff: Callable[[Outcome], types.Handoff],
    question: str | None = None,
) -> Outcome:
    """What became of the task, given how the command ended. It may be repeated after an outage.

    `handoff` gives what to leave with the task, and is asked only while the lease is held.
    """
    try:
        held.renew()  # It also records the branch on which the command ended.
        if not held.lost.is_set() and outcome.result == "completed":
            outcome = _complete(held, handoff(outcome))
            if outcome.result == "completed":
                return outcome
        if held.lost.is_set():
            reply = held.release()  # It is over, so this only answers how it ended.
        else:
            reply = held.release(
                failed=outcome.result == "failed" or None, question=question, **handoff(outcome)
            )
    except Refused as refusal:
        if not is_overtaken(refusal):
            raise
        return Outcome("lost", str(held.error or refusal))
    if not reply["already_done"]:
        return outcome
    match reply["lease"]["state"]:
        case "completed":
            return Outcome("completed")
        case "released":
            return _released_earlier(reply["lease"], client)
    return Outcome("lost", str(held.error or "Its lease had expired."))


def _complete(held: HeldLease, handoff: types.Handoff) -> Outcome:
    try:
        held.complete(**handoff)
    except Refused as refusal:
        if refusal.status != 409:
            raise
        reason = f"The command exited with 0. {refusal}"
        if refusal.problem.get("waits_for"):
            return Outcome("released", reason)
        return Outcome("failed" if refusal.code == "work_not_done" else "lost", reason)
    return Outcome("completed")


def _released_earlier(lease: types.Lease, client: Client) -> Outcome:
    attempts = client.get_task(lease["task_id"])["attempts"]
    if any(each["generation"] == lease["generation"] and each["failed"] for each in attempts):
        return AS_ASKED["fail"]
    return AS_ASKED["release"]
