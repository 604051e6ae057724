"""A pull request for each round of completed work, and a commit status for its check."""

from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlencode

from holds.attempts import handed_in
from intake.github import merges
from intake.github.arrival import line
from intake.github.sync import pulls
from intake.github.sync.outbox import wording
from intake.github.sync.outbox.subjects import Subject, Write
from intake.github.sync.run import Run
from intake.github.sync.trouble import Missing
from intake.models import PullRequest
from intake.readers.text import digest
from tracker.branches import branch_name
from tracker.models import Issue

CONTEXT = "dibs/check"


def due(subject: Subject) -> Write | None:
    if not _offers_a_branch(subject):
        return None
    issue, last = subject.issue, max((hold.pk for hold in subject.attempts), default=0)
    of, send = digest(f"{issue.branch} {issue.commit} {last}"), partial(_send, subject)
    return Write("pull", of, send, "open a pull request for", "Pull requests (write)", creates=True)


def _offers_a_branch(subject: Subject) -> bool:
    is_side_branch = subject.issue.branch not in merges.trunks(subject.connection)
    return subject.issue.status == Issue.Status.IN_REVIEW and is_side_branch


def _send(subject: Subject, run: Run) -> None:
    issue, connection, row = subject.issue, run.connection, subject.row
    work = handed_in(issue)
    body = wording.pull_body(issue, subject.number, work.get("author", ""), work["summary"])
    head = f"{connection.repository.partition('/')[0]}:{issue.branch}"
    listed = run.get(f"pulls?{urlencode({'state': 'open', 'head': head})}").items()
    run.store(pulls.store, listed)
    found = list(connection.pulls.filter(branch=issue.branch, from_fork=False))
    still_open = next((pull for pull in found if pull.state == PullRequest.State.OPEN), None)
    if still_open:
        is_as_dibs_wrote_it = still_open.body_digest == row.sent.get("body")
        if is_as_dibs_wrote_it and still_open.body_digest != digest(body):
            edited = run.write("PATCH", f"pulls/{still_open.number}", {"body": body})
            run.store(pulls.store, [edited])
    elif not any(_was_for_this_round(pull, subject, body) for pull in found):
        base = branch_name(connection.project.default_branch) or connection.default_branch
        new = {"title": wording.pull_title(issue), "head": issue.branch, "base": base or "main"}
        run.store(pulls.store, [run.write("POST", "pulls", new | {"body": body})])
    row.sent["body"] = digest(body)
    subject.reread_issue()


def _was_for_this_round(ended: PullRequest, subject: Subject, body: str) -> bool:
    """It was closed, or merged into another branch, before Dibs knew that this round had one."""
    sent, commit = subject.row.sent, subject.issue.commit
    its_reply_was_lost = ended.body_digest == digest(body) and sent.get("body") != digest(body)
    someone_else_opened_it = "pull" not in sent and bool(commit) and ended.commit == commit
    return its_reply_was_lost or someone_else_opened_it


def status_due(subject: Subject) -> Write | None:
    commit = subject.issue.commit
    checked = [hold.check_passed for hold in subject.attempts if hold.commit == commit]
    if not (_offers_a_branch(subject) and commit and checked) or checked[-1] is None:
        return None
    state = "success" if checked[-1] else "failure"
    send = partial(_send_status, quote(commit, safe=""), state)
    doing, permission = "set the commit status for", "Commit statuses (write)"
    return Write("status", digest(f"{commit} {state}"), send, doing, permission, creates=True)


def _send_status(commit: str, state: str, run: Run) -> None:
    with suppress(Missing):
        there = run.get_all(f"commits/{commit}/status", under="statuses").items()
        if any((line(each, "context"), line(each, "state")) == (CONTEXT, state) for each in there):
            return
    description = f"The runner's check {'passed' if state == 'success' else 'failed'}."
    status = {"state": state, "context": CONTEXT, "description": description}
    run.write("POST", f"statuses/{commit}", status)
