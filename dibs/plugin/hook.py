"""`dibs hook`, which an editor runs after every tool call and waits for.

It reads a few small files and never touches the network: what needs the server goes to a
detached process. Most runs find nothing due, so what only the others need is imported late.
"""

from __future__ import annotations

import os
import sys
import time

from dibs.plugin import MAILBOX, MESSAGES, ONE_TASK, notices
from dibs.plugin.checkout import Checkout, checkouts_at, holds_of, is_holding, write_session
from dibs.plugin.hook_input import CLIENT_NAMES, HookInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dibs.plugin.records import Hold, SessionRecord

    Sessions = dict[str, SessionRecord]

REPORT_SECONDS = 300
CHECK_SECONDS = 20
# For a session with no process of its own to fetch its messages.
FETCH_SECONDS = 10
INPUT_BYTES = 32 * 1024 * 1024
INPUT_SECONDS = 2


def run_hook(editor: str) -> None:
    event = HookInput(_read_input(), editor)
    text = ""
    if os.environ.get(ONE_TASK):  # Any holds in this checkout are the runner's, or other people's.
        text = "\n".join(_messages(event, [])) if event.is_tool else ""
    elif event.is_start:
        from dibs.plugin.reminder import reminder

        text = reminder(event, editor)
    elif event.is_tool:
        text = after_tool(event, time.time())
    if text:
        sys.stdout.write(event.context(text) + "\n")
        sys.stdout.flush()


def after_tool(event: HookInput, now: float) -> str:
    """Start whatever is due, and return what the model has yet to hear."""
    checkouts = checkouts_at(event.folders)
    news, listening = [], []
    # An edit counts for one claim only: that of the nearest checkout that has any.
    is_counted = False
    for checkout in checkouts:
        sessions = _editors_sessions(checkout, event)
        if not any(is_holding(each) or _has_news(each, event, now) for each in sessions.values()):
            continue
        checkout.note_activity()
        listening += [path for path, each in sessions.items() if _is_listening(each, event)]
        worktree = _worktree_in_use(checkouts[0], checkout, event)
        if _plan(sessions, event, now, worktree, is_counted)[0]:
            # Hooks run side by side, so what is due is settled again under the lock.
            with checkout.lock(wait=0.2):
                sessions = _editors_sessions(checkout, event)
                changed, jobs, heard = _plan(sessions, event, now, worktree, is_counted)
                for path in changed:
                    write_session(path, sessions[path])
            news += heard
            if jobs:
                _detach(checkout.root, *jobs)
        is_counted = is_counted or latest_claim(sessions) is not None
    return "\n".join(news + _messages(event, listening))


def latest_claim(sessions: Sessions) -> tuple[str, Hold] | None:
    """The claim that an edit counts for, with its session's file."""
    claims = [
        (path, hold)
        for path, record in sessions.items()
        for hold in record["claims"].values()
        if hold["state"] == "held"
    ]
    return max(claims, key=lambda claim: claim[1]["started_at"], default=None)


def is_due(last: float, interval: float, now: float) -> bool:
    """Also when the clock has been set back, so that nothing stays throttled for hours."""
    return abs(now - last) >= interval


def is_for(record: SessionRecord, event: HookInput) -> bool:
    """False only where the session is known to belong to another editor than this one."""
    return record["editor"] in ("", event.editor) or event.editor not in CLIENT_NAMES


def _editors_sessions(checkout: Checkout, event: HookInput) -> Sessions:
    """Where this editor's own session can be told, the other editors' are left out."""
    sessions = checkout.sessions()
    pids = {path: str(record.get("editor_pid", "")) for path, record in sessions.items()}
    if event.editor_pid not in pids.values():
        return sessions
    return {path: each for path, each in sessions.items() if pids[path] in ("", event.editor_pid)}


def _worktree_in_use(nearest: Checkout, home: Checkout, event: HookInput) -> str | None:
    """What the event says of where a session in `home` edits: there (""), elsewhere, or nothing."""
    if nearest.folder == home.folder:
        return "" if event.is_edit else None
    is_sibling = home.git_folder and nearest.repository == home.repository
    return nearest.root if is_sibling and (event.is_edit or event.is_shell) else None


def _plan(
    sessions: Sessions, event: HookInput, now: float, worktree: str | None, is_counted: bool
) -> tuple[set[str], list[str], list[str]]:
    """Stamp what is due into `sessions`. Returns the changed files, the jobs and the news."""
    changed, jobs, news = set(), [], []
    for path, record in sessions.items():
        if _has_news(record, event, now):
            news += notices.deliver(record, event.conversation, now)
            changed.add(path)
        holding = any(hold["state"] == "held" for hold in holds_of(record))
        if holding and worktree not in (None, record.get("worktree", "")) and is_for(record, event):
            record["worktree"] = worktree or ""
            changed.add(path)
        if holding and is_due(record["checked_at"], CHECK_SECONDS, now):
            record["checked_at"] = record["fetched_at"] = now
            changed.add(path)
            jobs.append(f"check={path}")
        elif holding and _is_fetch_due(record, now):
            record["fetched_at"] = now
            changed.add(path)
            jobs.append(f"fetch={path}")

    claim = latest_claim({path: each for path, each in sessions.items() if is_for(each, event)})
    claim = claim or latest_claim(sessions)
    if claim and not is_counted and is_due(claim[1]["reported_at"], REPORT_SECONDS, now):
        path, hold = claim
        if event.is_edit:
            hold["reported_at"] = now
            changed.add(path)
            jobs.append(f"edit={path}")
        elif event.is_shell and f"check={path}" in jobs:
            jobs.append(f"shell={path}")
    return changed, jobs, news


def _has_news(record: SessionRecord, event: HookInput, now: float) -> bool:
    listening = event.takes_context and is_for(record, event)
    return listening and bool(notices.unheard(record, event.conversation, now))


def _is_fetch_due(record: SessionRecord, now: float) -> bool:
    last = record.get("fetched_at", record["checked_at"])
    return record["kind"] != "process" and is_due(last, FETCH_SECONDS, now)


def _is_listening(record: SessionRecord, event: HookInput) -> bool:
    return is_holding(record) and is_for(record, event)


def _messages(event: HookInput, session_files: list[str]) -> list[str]:
    """From the first mailbox that has any, which keeps the output within the editors' limits."""
    of_runner = os.environ.get(MESSAGES)
    with_mail = [path for path in session_files if os.path.exists(path + MAILBOX)]
    if not event.takes_context or not (with_mail or (of_runner and os.path.exists(of_runner))):
        return []
    from dibs.plugin.mailbox import SUBAGENTS, Mailbox, describe

    mailboxes = [Mailbox(of_runner)] if of_runner else []
    for mailbox in [*mailboxes, *map(Mailbox.of_session, with_mail)]:
        if taken := mailbox.take(SUBAGENTS if event.is_subagent else event.conversation):
            return [describe(message) for message in taken]
    return []


def _read_input() -> bytes:
    """Standard input. What is past the limit is drained, so that the editor's write succeeds."""
    if os.isatty(0):
        return b""
    chunks, size = [], 0
    deadline = time.monotonic() + INPUT_SECONDS
    while _is_readable(deadline) and (chunk := os.read(0, 1 << 20)):
        size += len(chunk)
        if size <= INPUT_BYTES:
            chunks.append(chunk)
    return b"".join(chunks)


def _is_readable(deadline: float) -> bool:
    if sys.platform == "win32":  # Its select() takes only sockets.
        return True
    from select import select

    wait = deadline - time.monotonic()
    return wait > 0 and bool(select([0], [], [], wait)[0])


def _detach(*arguments: str) -> None:
    import subprocess

    # -P keeps the repository's own modules off the path.
    subprocess.Popen(
        [sys.executable, "-P", "-m", "dibs.plugin.background", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
