"""Writes into a session's file what the server's replies say about its holds."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from dibs.plugin import claim_index, notices
from dibs.plugin.session import Session

if TYPE_CHECKING:
    from dibs.client import Refused, types
    from dibs.plugin.records import Hold, HoldKind, SessionRecord

FINISHING_CALLS = (
    *("record_test_result", "attach_spec", "triage_failure"),
    *("review_issue", "confirm_merge"),
)
LEASE_REPORTS = ("report_usage", "append_log")
CLAIM_REPORTS = ("report_claim_usage", "append_claim_log")
LOSSES = ("lease_expired", "lease_lost", "lease_withdrawn", "claim_lost", "claim_ended")
CLAIM_OVER = ("ended", "abandoned", "execution_expired")


def record_reply(session: Session, operation: str, arguments: dict[str, Any], reply: Any) -> None:
    if operation in ("claim_task", "claim_next_task") and reply["lease"]:
        add_lease(session, reply["lease"], reply["task"], fresh=not reply["already_yours"])
    elif operation == "start_work":
        add_claim(session, reply)
    elif _concerns_a_hold(operation, arguments):
        with session.change() as record:
            _update(record, operation, arguments, reply)
    elif operation == "confirm_merge":  # By hand, which completes the session's lease on the issue.
        end_lease(session, f"bug:{reply['ref']}")


def record_refusal(
    session: Session, operation: str, arguments: dict[str, Any], refusal: Refused
) -> None:
    """The caller reads the refusal itself, so a hold lost in this way leaves no notice."""
    if refusal.code in LOSSES and _concerns_a_hold(operation, arguments):
        with session.change() as record:
            if hold := hold_addressed(record, operation, arguments):
                end(hold, "lost")


def add_lease(session: Session, lease: types.Lease, task: types.Task, *, fresh: bool) -> None:
    """Of a lease that is not fresh the time left is unknown, so its renewal is due at once."""
    now = time.time()
    with session.change() as record:
        earlier = record["leases"].get(lease["task_id"], {})
        if fresh or earlier.get("state") != "held":
            earlier = {}
        record["leases"][lease["task_id"]] = {
            "session_id": lease["session_id"],
            "state": "held",
            "started_at": now,
            "generation": lease["generation"],
            "first_generation": _first_generation(earlier) or lease["generation"],
            "branch_named": earlier.get("branch_named", ""),
            "ttl_seconds": lease["ttl_seconds"],
            "renewed_at": now if fresh else 0,
            "finished_by": [task["finished_by"], task.get("case", task["ref"])],
        }


def add_claim(session: Session, start: types.Start) -> None:
    claim = start["claim"]
    with session.change() as record:
        earlier = claim_with_id(record, claim["claim_id"]) or {}
        resumed = earlier.get("state") == "resuming"
        record["claims"][claim["target"]] = {
            "session_id": claim["session_id"],
            "state": "held",
            "started_at": earlier["started_at"] if resumed else time.time(),
            "claim_id": claim["claim_id"],
            "resume_token": start["resume_token"] or earlier.get("resume_token", ""),
            "reported_at": earlier.get("reported_at", 0),
        }
    claim_index.add(
        {
            "identity": session.identity,
            "target": claim["target"],
            "claim_id": claim["claim_id"],
            "session_id": claim["session_id"],
            "file": session.path,
        }
    )


def claim_with_id(record: SessionRecord, claim_id: object) -> Hold | None:
    return next((h for h in record["claims"].values() if str(h["claim_id"]) == str(claim_id)), None)


def hold_addressed(record: SessionRecord, operation: str, arguments: dict[str, Any]) -> Hold | None:
    """The session's hold that a call is about, unless the call names another holder or grant."""
    if operation in ("update_work", *CLAIM_REPORTS):
        candidates = [claim_with_id(record, arguments.get("claim_id"))]
    elif operation in ("update_task_lease", *LEASE_REPORTS):
        wanted = str(arguments.get("task_id")).casefold()
        candidates = [hold for name, hold in record["leases"].items() if name.casefold() == wanted]
    else:
        call = [operation, str(arguments.get("ref")).rpartition(":")[2].upper()]
        candidates = [hold for hold in record["leases"].values() if hold["finished_by"] == call]
    matching = [
        hold
        for hold in candidates
        if hold
        and arguments.get("session_id") in (None, hold["session_id"])
        and _answers_to(hold, arguments.get("generation"))
    ]
    return max(matching, key=lambda hold: hold["started_at"], default=None)


def lease_of(task_id: str, hold: Hold) -> Any:
    """As much of a lease as the client needs for a call on it."""
    known = {"session_id": hold["session_id"], "generation": hold["generation"]}
    return {"task_id": task_id, "ttl_seconds": hold["ttl_seconds"], **known}


def end(hold: Hold, state: Any = "ended") -> None:
    hold["state"] = state
    hold["ended_at"] = time.time()
    hold.pop("notice", None)


def end_lease(session: Session, task_id: str) -> None:
    with session.change() as record:
        if hold := record["leases"].get(task_id):
            end(hold)


def end_claim(record: SessionRecord, claim: types.Claim) -> None:
    """A merge also completes the lease that the same holder has on the issue."""
    if hold := claim_with_id(record, claim["claim_id"]):
        end(hold)
    lease = record["leases"].get(f"bug:{claim['target']}")
    if lease and claim["end_reason"] in ("merged", "closed"):
        end(lease)


def lose(
    session: Session, kind: HoldKind, name: str, seen: Hold, cause: str, reason: str | None = None
) -> None:
    """Record a loss found in the background, unless the hold has moved on since it was `seen`."""
    with session.change() as record:
        hold = record[kind].get(name)
        if hold and (hold["state"], hold["started_at"]) == (seen["state"], seen["started_at"]):
            end(hold, "lost")
            notices.post(hold, notices.lost(name, hold, cause, reason))


def _first_generation(hold: Hold) -> int:
    return hold.get("first_generation", hold.get("generation", 0))


def _answers_to(hold: Hold, generation: object) -> bool:
    if not isinstance(generation, int):
        return generation is None
    return _first_generation(hold) <= generation <= hold.get("generation", -1)


def _concerns_a_hold(operation: str, arguments: dict[str, Any]) -> bool:
    if operation in FINISHING_CALLS:
        return arguments.get("generation") is not None
    return operation in ("update_task_lease", "update_work")


def _update(record: SessionRecord, operation: str, arguments: dict[str, Any], reply: Any) -> None:
    hold = hold_addressed(record, operation, arguments)
    if hold is None:
        return
    if operation == "update_work":
        if reply["claim"]["state"] in CLAIM_OVER:
            end_claim(record, reply["claim"])
    elif operation == "update_task_lease" and reply["lease"]["state"] == "held":
        hold["renewed_at"] = time.time()
        hold["first_generation"] = _first_generation(hold)
        hold["generation"] = reply["lease"]["generation"]
        if arguments.get("branch"):
            hold["branch_named"] = arguments["branch"]
    else:
        end(hold)
