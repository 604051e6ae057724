"""Claims that cross sessions: resuming after a restart, and finishing from somewhere else."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dibs import files
from dibs.client import Refused
from dibs.client.held_lease import ends_hold
from dibs.plugin import claim_index, ledger
from dibs.plugin.checkout import is_in_force, read_session, write_session
from dibs.plugin.session import is_orphan

if TYPE_CHECKING:
    from dibs.plugin.holder import Holder
    from dibs.plugin.records import Hold, IndexedClaim
    from dibs.plugin.session import Session

FINISHING_ACTIONS = ("merged", "complete")


def adopt_orphans(session: Session, target: str | None = None) -> None:
    """Move the claims of this checkout's dead processes into the session, ready to be resumed.

    It happens under the checkout's lock, so of two new editors only one gets each claim.
    """
    with session.change() as record, suppress(OSError):
        for path, other in session.checkout.sessions().items():
            if other["identity"] != session.identity or not is_orphan(path, other):
                continue
            for name, hold in list(other["claims"].items()):
                if is_in_force(hold) and target in (None, name):
                    record["claims"][name] = {**other["claims"].pop(name), "state": "resuming"}
            if target is None:
                files.remove(path)
            else:
                write_session(path, other)


def resume_adopted(holder: Holder) -> None:
    for target, hold in holder.session.read()["claims"].items():
        if hold["state"] == "resuming":
            _resume(holder, target, hold)


def _resume(holder: Holder, target: str, hold: Hold) -> None:
    try:
        # A start would also make a new claim, and one that has ended must stay so.
        claim = holder.client.get_claim(hold["claim_id"])
        if claim["state"] in ledger.CLAIM_OVER:
            cause = claim["end_reason"] or claim["state"]
            ledger.lose(holder.session, "claims", target, hold, cause, claim["release_reason"])
            return
        # No `client`: the editor has not introduced itself yet, and the claim keeps the old name.
        arguments = {"session_id": holder.session.id, "resume_token": hold["resume_token"]}
        start = holder.client.call("start_work", target=target, **arguments)
    except Refused as refusal:
        if not ends_hold(refusal):
            raise
        ledger.lose(holder.session, "claims", target, hold, refusal.code)
    else:
        ledger.add_claim(holder.session, start)
        holder.learn_leases()


def prepare(holder: Holder, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments with which this session can make the call, where it is entitled to."""
    session = holder.session
    if arguments.get("session_id") not in (None, session.id):
        return arguments
    if operation == "start_work":
        target = str(arguments.get("target")).upper()
        adopt_orphans(session, target)
        hold = session.read()["claims"].get(target)
        if hold and hold["state"] == "resuming":
            return {"resume_token": hold["resume_token"], **arguments}
        return arguments

    claim_id, action = arguments.get("claim_id"), arguments.get("action")
    if not ledger.claim_with_id(session.read(), claim_id):
        entry = claim_index.find(session.identity, claim_id)
        if entry is None:
            return arguments
        if _may_act_for(session, entry, action):
            return arguments | {"session_id": entry["session_id"]}
        adopt_orphans(session, entry["target"])
    resume_adopted(holder)
    return arguments


def conclude(holder: Holder, operation: str, arguments: dict[str, Any], reply: Any) -> None:
    claim = reply["claim"]
    if operation == "start_work":
        if "resume_token" in arguments:
            holder.learn_leases()
        return
    entry = claim_index.find(holder.session.identity, claim["claim_id"])
    if entry and claim["state"] in ledger.CLAIM_OVER and os.path.exists(entry["file"]):
        lock = os.path.join(os.path.dirname(entry["file"]), "lock")
        with suppress(OSError), files.FileLock(lock):
            if record := read_session(entry["file"]):
                ledger.end_claim(record, claim)
                write_session(entry["file"], record)


def _may_act_for(session: Session, entry: IndexedClaim, action: object) -> bool:
    """Whether this session may end a claim that another session on this machine started."""
    if action in FINISHING_ACTIONS:
        # Two editors in one checkout stay two holders; a command typed there speaks for either.
        return os.path.dirname(entry["file"]) != session.checkout.folder or session.kind == "shell"
    return action == "release" and session.kind == "shell" and _was_left_behind(entry)


def _was_left_behind(entry: IndexedClaim) -> bool:
    record = read_session(entry["file"])
    return record is None or is_orphan(entry["file"], record)


def take_over_to_finish(holder: Holder, arguments: dict[str, Any], refusal: Refused) -> Any:
    """The id of a new claim with which to finish one from another machine, or None.

    A claim that was started on this machine is never taken back: its holder has lost it.
    """
    session, claim_id = holder.session, arguments.get("claim_id", "")
    if (
        refusal.code != "claim_lost"
        or arguments.get("action") not in FINISHING_ACTIONS
        or arguments.get("session_id") not in (None, session.id)
        or ledger.claim_with_id(session.read(), claim_id)
        or claim_index.find(session.identity, claim_id)
    ):
        return None
    claim = holder.client.get_claim(claim_id)
    if claim["state"] == "ended" or holder.holds(claim):
        return None
    start = holder.client.start_work(claim["target"], take_over=True)
    ledger.add_claim(session, start)
    holder.remarks.append(
        f"Took over {claim['target']} first: another agent or machine had started it."
    )
    return start["claim"]["claim_id"]
