"""The hook's detached process: `background ROOT JOB=SESSION_FILE...`. Nobody reads its output."""

import os
import subprocess
import sys
import time
from contextlib import suppress

from dibs.client import Client, DibsError, Refused, Unreachable
from dibs.client.logins import Login, find_login, stored_logins
from dibs.plugin import ledger, notices
from dibs.plugin.checkout import Checkout, read_session
from dibs.plugin.hook import REPORT_SECONDS, is_due, latest_claim
from dibs.plugin.records import Hold
from dibs.plugin.session import Session

# Well under the time between two checks, so that a stalled server gathers no crowd of these.
TIMEOUT = 5
RETRY_SECONDS = 60


def check_holds(client: Client, session: Session) -> None:
    """Leave a notice for each hold that is lost or asked to stop. It only reads from the server."""
    record = session.read()
    for target, hold in record["claims"].items():
        if hold["state"] == "held":
            _check_claim(client, session, target, hold)
    leases = {name: hold for name, hold in record["leases"].items() if hold["state"] == "held"}
    for session_id in {hold["session_id"] for hold in leases.values()}:
        live = {lease["task_id"] for lease in client.list_holds(session_id=session_id)["leases"]}
        for task_id, hold in leases.items():
            if hold["session_id"] == session_id and task_id not in live:
                ledger.lose(session, "leases", task_id, hold, "its lease has ended")


def _check_claim(client: Client, session: Session, target: str, hold: Hold) -> None:
    try:
        claim = client.get_claim(hold["claim_id"])
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        ledger.lose(session, "claims", target, hold, "deleted")
        return
    if claim["state"] in ledger.CLAIM_OVER:
        ledger.lose(session, "claims", target, hold, claim["end_reason"] or claim["state"])
    elif claim["session_id"] != hold["session_id"]:
        ledger.lose(session, "claims", target, hold, "resumed by another session")
    elif claim["state"] == "cancelling":
        with session.change() as record:
            current = ledger.claim_with_id(record, hold["claim_id"])
            if current and current["state"] == "held":
                notices.post(current, notices.stop_requested(target, current))


def report_edit(client: Client, session: Session) -> None:
    """Say that there was an edit and on which branch: never the file, nor what is in it."""
    if not (latest := latest_claim({session.path: session.read()})):
        return
    hold = latest[1]
    arguments = {"claim_id": hold["claim_id"], "session_id": hold["session_id"], "action": "edit"}
    if branch := session.checkout.branch():
        arguments["branch"] = branch
    try:
        client.call("update_work", **arguments)
    except Unreachable:
        with session.change() as record:
            if current := ledger.claim_with_id(record, hold["claim_id"]):
                current["reported_at"] = time.time() - REPORT_SECONDS + RETRY_SECONDS
    except Refused:
        check_holds(client, session)


def report_shell_edit(client: Client, session: Session) -> None:
    """A shell command is an edit only if some file has changed since the last report."""
    if not (latest := latest_claim({session.path: session.read()})):
        return
    seen = latest[1]
    if not _changed_since(session.checkout, max(seen["reported_at"], seen["started_at"])):
        return
    with session.change() as record:
        hold = ledger.claim_with_id(record, seen["claim_id"])
        if not hold or not is_due(hold["reported_at"], REPORT_SECONDS, time.time()):
            return
        hold["reported_at"] = time.time()
    report_edit(client, session)


def _changed_since(checkout: Checkout, moment: float) -> bool:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, cwd=checkout.root, capture_output=True, timeout=TIMEOUT)
    for name in filter(None, listed.stdout.split(b"\0")):
        with suppress(OSError):
            if os.lstat(os.path.join(checkout.root, os.fsdecode(name))).st_mtime > moment:
                return True
    return False


def login_for(identity: str) -> Login | None:
    logins = stored_logins()
    with suppress(DibsError):
        logins.insert(0, find_login())
    return next((login for login in logins if login.identity == identity), None)


JOBS = {"edit": report_edit, "check": check_holds, "shell": report_shell_edit}


def main(root: str, *jobs: str) -> None:
    checkout = Checkout(root)
    for job in sorted(jobs, key=lambda job: not job.startswith("edit=")):
        name, _, path = job.partition("=")
        record = read_session(path)
        if not record or not (login := login_for(record["identity"])):
            continue
        session = Session(checkout, record["identity"], record["session_id"], record["kind"])
        with Client(login.url, login.key, timeout=TIMEOUT, retries=0) as client:  # noqa: SIM117
            with suppress(DibsError, OSError, subprocess.TimeoutExpired):
                JOBS[name](client, session)


if __name__ == "__main__":
    main(*sys.argv[1:])
