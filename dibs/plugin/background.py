"""The hook's detached process: `background ROOT JOB=SESSION_FILE...`. Nobody reads its output.

Editors may keep the key, a proxy or a private CA from their hooks. So a job that cannot reach the
server from here is passed to the session's `dibs mcp`, which has them.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress

from dibs.client import Client, DibsError, Refused, Unreachable
from dibs.client.logins import Login, find_login, stored_logins
from dibs.plugin import ledger, notices
from dibs.plugin.checkout import Checkout, read_session
from dibs.plugin.holder import Holder
from dibs.plugin.hook import REPORT_SECONDS, is_due, latest_claim
from dibs.plugin.records import Hold
from dibs.plugin.session import Session, is_alive

# Well under the time between two checks, so that a stalled server gathers no crowd of these.
TIMEOUT = 5
RETRY_SECONDS = 60


def check_holds(client: Client, session: Session) -> None:
    """Leave a notice for each hold that is lost or asked to stop. It renews nothing."""
    record = session.read()
    for target, hold in record["claims"].items():
        if hold["state"] == "held":
            _check_claim(client, session, target, hold)
    leases = {name: hold for name, hold in record["leases"].items() if hold["state"] == "held"}
    for session_id in {hold["session_id"] for hold in leases.values()}:
        live = {lease["task_id"] for lease in client.list_holds(session_id=session_id)["leases"]}
        for task_id, hold in leases.items():
            if hold["session_id"] == session_id and task_id not in live:
                _explain_loss(client, session, task_id, hold)
    fetch_messages(client, session)


def fetch_messages(client: Client, session: Session) -> None:
    if not is_alive(session.path):  # A session's own process does both.
        holder = Holder(client, session)
        holder.send_footprint()
        holder.fetch_messages()


def _explain_loss(client: Client, session: Session, task_id: str, hold: Hold) -> None:
    attempts = []
    with suppress(Refused):  # The task may be gone.
        attempts = client.get_task(task_id)["attempts"]
    own = [each for each in attempts if each["session_id"] == hold["session_id"]]
    last = next((each for each in reversed(own) if each["kind"] == "lease"), None)
    if last is None or last["state"] not in ("expired", "withdrawn"):
        ledger.lose(session, "leases", task_id, hold, "its lease has ended")
    elif last["state"] == "withdrawn" or not is_alive(session.path):
        # Whatever process renews the lease takes an expired one again, or says why it cannot.
        ledger.lose(session, "leases", task_id, hold, f"lease_{last['state']}", last["reason"])


def _check_claim(client: Client, session: Session, target: str, hold: Hold) -> None:
    try:
        claim = client.get_claim(hold["claim_id"])
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        ledger.lose(session, "claims", target, hold, "deleted")
        return
    if claim["state"] in ledger.CLAIM_OVER:
        cause = claim["end_reason"] or claim["state"]
        ledger.lose(session, "claims", target, hold, cause, claim["release_reason"])
    elif claim["session_id"] != hold["session_id"]:
        ledger.lose(session, "claims", target, hold, "resumed by another session")
    elif claim["state"] == "cancelling":
        with session.change() as record:
            current = ledger.claim_with_id(record, hold["claim_id"])
            if current and current["state"] == "held":
                notices.post(current, notices.stop_requested(target, current))


def report_edit(client: Client, session: Session) -> None:
    """Say that there was an edit, and on which branch."""
    if not (latest := latest_claim({session.path: session.read()})):
        return
    hold = latest[1]
    arguments = {"claim_id": hold["claim_id"], "session_id": hold["session_id"], "action": "edit"}
    if branch := session.workplace().branch():
        arguments["branch"] = branch
    try:
        client.call("update_work", **arguments)
    except Unreachable:
        _set_reported_at(session, hold, time.time() - REPORT_SECONDS + RETRY_SECONDS)
        raise
    except Refused:
        check_holds(client, session)
    else:
        _set_reported_at(session, hold, time.time())


def _set_reported_at(session: Session, seen: Hold, moment: float) -> None:
    with session.change() as record:
        if hold := ledger.claim_with_id(record, seen["claim_id"]):
            hold["reported_at"] = moment


def _was_an_edit(session: Session) -> bool:
    """A shell command is one only if some file has changed since the last report."""
    if not (latest := latest_claim({session.path: session.read()})):
        return False
    seen = latest[1]
    since = max(seen["reported_at"], seen["started_at"])
    roots = {session.checkout.root, session.workplace().root}
    if not any(_changed_since(root, since) for root in roots):
        return False
    with session.change() as record:
        hold = ledger.claim_with_id(record, seen["claim_id"])
        if not hold or not is_due(hold["reported_at"], REPORT_SECONDS, time.time()):
            return False
        hold["reported_at"] = time.time()
    return True


def _changed_since(root: str, moment: float) -> bool:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, cwd=root, capture_output=True, timeout=TIMEOUT)
    for name in filter(None, listed.stdout.split(b"\0")):
        with suppress(OSError):
            if os.lstat(os.path.join(root, os.fsdecode(name))).st_mtime > moment:
                return True
    return False


def login_for(identity: str) -> Login | None:
    logins = stored_logins()
    with suppress(DibsError):
        logins.insert(0, find_login())
    return next((login for login in logins if login.identity == identity), None)


JOBS = {"edit": report_edit, "check": check_holds, "fetch": fetch_messages}


def do_passed_jobs(client: Client, session: Session) -> None:
    if not session.read().get("passed_jobs"):
        return
    with session.change() as record:
        names = record.pop("passed_jobs", [])
    for name in names:
        with suppress(DibsError):
            JOBS[name](client, session)


def _do_or_pass_on(name: str, session: Session) -> None:
    if login := login_for(session.identity):
        client = Client(login.url, login.key, timeout=TIMEOUT, retries=0)
        with suppress(DibsError), client:
            JOBS[name](client, session)
            return
    if is_alive(session.path):
        with session.change() as record:
            record["passed_jobs"] = list(dict.fromkeys([*record.get("passed_jobs", []), name]))


def main(root: str, *jobs: str) -> None:
    checkout = Checkout(root)
    for job in sorted(jobs, key=lambda job: not job.startswith("edit=")):
        name, _, path = job.partition("=")
        if not (record := read_session(path)):
            continue
        session = Session(checkout, record["identity"], record["session_id"], record["kind"])
        with suppress(OSError, subprocess.TimeoutExpired):
            if name != "shell":
                _do_or_pass_on(name, session)
            elif _was_an_edit(session):
                _do_or_pass_on("edit", session)


if __name__ == "__main__":
    main(*sys.argv[1:])
