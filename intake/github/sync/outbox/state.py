"""Closing and reopening. What GitHub last said is merged in by now, so a difference is Dibs'."""

from functools import partial

from intake.github.arrival import Arrival
from intake.github.issues import ASKED_STATUS
from intake.github.sync import issues
from intake.github.sync.outbox.subjects import Subject, Write
from intake.github.sync.run import Run
from intake.models import IssueOrigin
from tracker.models import Issue

REASONS = {"open": "reopened", "done": "completed", "cancelled": "not_planned"}


def due(subject: Subject) -> Write | None:
    origin = subject.origin
    if not (origin and subject.number):
        return None
    wanted = _wanted(subject.issue, origin)
    if not (wanted or ASKED_STATUS in origin.remembered):
        return None
    send, doing = partial(_send, subject, origin), "reopen" if wanted == "open" else "close"
    return Write("state", wanted, send, doing, "Issues (write)", is_remembered=False)


def _wanted(issue: Issue, origin: IssueOrigin) -> str:
    """The status to ask for, or "" if the two sides agree."""
    is_closed_there = origin.remembered.get("status", "open") != "open"
    if issue.is_closed == is_closed_there or "gone" in origin.remembered:
        return ""
    return issue.status if issue.is_closed else "open"


def _send(subject: Subject, origin: IssueOrigin, run: Run) -> None:
    if ASKED_STATUS in origin.remembered:  # It may have happened since the issues were read.
        issues.refresh(run, subject.number)
    if wanted := run.store(_note_asking, origin):
        is_duplicate = wanted == Issue.Status.CANCELLED and subject.issue.duplicate_of_id
        change = {"state": "open" if wanted == "open" else "closed"}
        change["state_reason"] = "duplicate" if is_duplicate else REASONS[wanted]
        with subject.unless_gone(run):
            issues.store(run, [run.write("PATCH", f"issues/{subject.number}", change)])
    origin.refresh_from_db()


def _note_asking(arrival: Arrival, origin: IssueOrigin) -> str:
    """Either side may have changed meanwhile, so it is worked out again."""
    origin.refresh_from_db()
    issue = Issue.objects.filter(pk=origin.row_id or 0).first()
    wanted = _wanted(issue, origin) if issue else ""
    origin.remembered.pop(ASKED_STATUS, None)
    origin.remembered |= {ASKED_STATUS: wanted} if wanted else {}
    origin.save(update_fields=["remembered"])
    return wanted
