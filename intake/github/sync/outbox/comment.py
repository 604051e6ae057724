"""One comment on an issue, edited in place, from the first time that anyone holds it."""

from contextlib import suppress
from functools import partial

from django.utils.crypto import salted_hmac

from intake.github.arrival import Item, whole_number
from intake.github.sync.outbox import wording
from intake.github.sync.outbox.subjects import Subject, Write
from intake.github.sync.run import Run
from intake.github.sync.trouble import Missing
from intake.models import GitHubWrite, PullRequest
from intake.readers.comments import WRITTEN_BY_DIBS
from intake.readers.json_values import text_of
from intake.readers.text import digest
from tracker.models import Issue


def due(subject: Subject) -> Write | None:
    issue, row = subject.issue, subject.row
    holds = list(issue.holds.all())
    if not (subject.number and (holds or row.comment_id or issue.status == Issue.Status.IN_REVIEW)):
        return None
    in_force = [hold for hold in holds if hold.is_in_force(subject.now)]
    own = (p for p in issue.pull_requests.all() if p.branch == issue.branch and not p.from_fork)
    shown = [pull for pull in own if pull.state != PullRequest.State.CLOSED]
    text = wording.status_comment(issue, in_force, shown, subject.is_parked)
    send, creates = partial(_send, subject, text), row.comment_id is None
    return Write("comment", digest(text), send, "comment on", "Issues (write)", creates=creates)


def _send(subject: Subject, text: str, run: Run) -> None:
    row = subject.row
    with subject.unless_gone(run):
        there = _find(subject, run)
        if there is None and row.comment_id:
            row.comments_lost += 1
        row.comment_id = whole_number(there, "id") or None
        row.sent.pop("comment", None)  # If this process dies now, nobody knows what it says.
        known = {name: getattr(row, name) for name in ("sent", "comment_id", "comments_lost")}
        run.store(lambda _: GitHubWrite.objects.filter(pk=row.pk).update(**known))
        body = f"{_marker(subject)}\n{text}"
        if there is None:
            made = run.write("POST", f"issues/{subject.number}/comments", {"body": body})
            row.comment_id = whole_number(made, "id") or None
        elif text_of(there.get("body")) != body:
            run.write("PATCH", f"issues/comments/{row.comment_id}", {"body": body})


def _find(subject: Subject, run: Run) -> Item | None:
    known = subject.row.comment_id
    with suppress(Missing):
        if known:
            return run.get(f"issues/comments/{known}").item()
    for item in run.get_all(f"issues/{subject.number}/comments").items():
        has_marker = text_of(item.get("body")).startswith(_marker(subject))
        if whole_number(item, "id") == known if known else has_marker:
            return item
    return None


def _marker(subject: Subject) -> str:
    """Nobody can know it before Dibs has posted it, so the first comment that has it is Dibs'."""
    issue = subject.issue
    about = f"{issue.workspace_id} {issue.ref} {subject.number} {subject.row.comments_lost}"
    return f"{WRITTEN_BY_DIBS}{salted_hmac('github comment', about).hexdigest()[:16]} -->"
