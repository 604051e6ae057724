"""What the model is told when a session starts, or has lost its memory to compaction."""

import os
import time

from dibs.guidance import SESSION_START
from dibs.plugin import notices
from dibs.plugin.checkout import Checkout, checkouts_at, is_in_force, write_session
from dibs.plugin.hook import is_for
from dibs.plugin.hook_input import HookInput
from dibs.plugin.records import SessionRecord
from dibs.plugin.session import is_orphan

OWN_HOOK_FILES = {"cursor": ".cursor/hooks.json", "vscode": ".github/hooks/dibs.json"}
MOST_LINES = 20


def reminder(event: HookInput, called_as: str) -> str:
    checkouts = checkouts_at(event.folders)
    if called_as != event.editor and any(_has_own_hook(each, event.editor) for each in checkouts):
        return ""
    holds, news = [], []
    for checkout in checkouts:
        if not checkout.sessions():
            continue
        with checkout.lock(wait=0.2):
            for path, record in checkout.sessions().items():
                orphan = is_orphan(path, record)
                if orphan or is_for(record, event):
                    holds += _describe(record, orphan)
                    if heard := notices.deliver(record, event.conversation, time.time()):
                        news += heard
                        write_session(path, record)
    if holds:
        holds = ["Held from this checkout; your own session is named by the Dibs tools:", *holds]
    return "\n".join([SESSION_START, *holds[:MOST_LINES], *news[:MOST_LINES]])


def _describe(record: SessionRecord, orphan: bool) -> list[str]:
    owner = "resumed by the next session here" if orphan else f"session {record['session_id']}"
    claims = [
        f"- a claim on {target} (claim_id {hold['claim_id']}; {owner})"
        for target, hold in record["claims"].items()
        if is_in_force(hold)
    ]
    leases = [
        f"- a lease on {task_id} (generation {hold['generation']}; {owner})"
        for task_id, hold in record["leases"].items()
        if hold["state"] == "held"
        and not orphan
        and time.time() < max(hold["renewed_at"], hold["started_at"]) + hold["ttl_seconds"]
    ]
    return claims + leases


def _has_own_hook(checkout: Checkout, editor: str) -> bool:
    """Whether an editor that runs Claude Code's hook will also run one of its own."""
    try:
        with open(os.path.join(checkout.root, OWN_HOOK_FILES[editor]), "rb") as file:
            return f" hook {editor}".encode() in file.read()
    except (OSError, KeyError):
        return False
