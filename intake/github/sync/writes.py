"""What Dibs writes: a pull request, a status, one comment, and the issue's state."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, urlencode

from django.utils.crypto import salted_hmac

from holds.attempts import handed_in
from holds.models import Hold
from intake.github import merges
from intake.github.arrival import Arrival, Item, line, whole_number
from intake.github.issues import ASKED_STATUS
from intake.github.sync import issues, pulls, wording
from intake.github.sync.run import Run
from intake.github.sync.trouble import Missing, Moved
from intake.models import GitHubConnection, GitHubWrite, IssueOrigin, PullRequest
from intake.readers.comments import WRITTEN_BY_DIBS
from intake.readers.json_values import text_of
from intake.readers.text import digest
from tracker.branches import branch_name
from tracker.models import Issue

CONTEXT = "dibs/check"
REASONS = {"open": "reopened", "done": "completed", "cancelled": "not_planned"}


@dataclass
class Subject:
    connection: GitHubConnection
    issue: Issue
    row: GitHubWrite
    origin: IssueOrigin | None
    number: int
    """On GitHub; 0 for an issue that is only in Dibs."""
    is_parked: bool
    now: datetime

    @property
    def attempts(self) -> list[Hold]:
        holds = self.issue.holds.all()
        return [hold for hold in holds if hold.work_key.partition(":")[0] in ("", "bug")]

    @property
    def offers_a_branch(self) -> bool:
        issue = self.issue
        is_side_branch = issue.branch not in merges.trunks(self.connection)
        return issue.status == Issue.Status.IN_REVIEW and is_side_branch

    @property
    def own_pulls(self) -> list[PullRequest]:
        found = self.issue.pull_requests.all()
        return [pull for pull in found if pull.branch == self.issue.branch and not pull.from_fork]


class Write(NamedTuple):
    kind: str
    digest: str
    send: Callable[[Run], None]
    doing: str
    permission: str
    creates: bool = False
    is_remembered: bool = True


def pull_request(subject: Subject) -> Write | None:
    """Once for each round of work."""
    if not subject.offers_a_branch:
        return None
    issue, last = subject.issue, max((hold.pk for hold in subject.attempts), default=0)
    send = partial(_send_pull_request, subject)
    of = digest(f"{issue.branch} {issue.commit} {last}")
    return Write("pull", of, send, "open a pull request for", "Pull requests (write)", creates=True)


def _send_pull_request(subject: Subject, run: Run) -> None:
    issue, connection, row = subject.issue, run.connection, subject.row
    work = handed_in(issue)
    body = wording.pull_body(issue, subject.number, work.get("author", ""), work["summary"])
    head = f"{connection.repository.partition('/')[0]}:{issue.branch}"
    listed = run.get(f"pulls?{urlencode({'state': 'open', 'head': head})}").items()
    run.store(partial(pulls.store, listed))
    found = list(connection.pulls.filter(branch=issue.branch, from_fork=False))
    still_open = next((pull for pull in found if pull.state == PullRequest.State.OPEN), None)
    if still_open:
        # A description that a person wrote or changed stays theirs.
        if still_open.body_digest != digest(body) and still_open.body_digest == row.sent.get(
            "body"
        ):
            _store_pull(run, run.write("PATCH", f"pulls/{still_open.number}", {"body": body}))
    elif not any(_has_answered(pull, subject, body) for pull in found):
        base = branch_name(connection.project.default_branch) or connection.default_branch
        new = {"title": wording.pull_title(issue), "head": issue.branch, "base": base or "main"}
        _store_pull(run, run.write("POST", "pulls", new | {"body": body}))
    row.sent["body"] = digest(body)
    subject.issue = Issue.objects.filter(pk=issue.pk).first() or issue


def _has_answered(ended: PullRequest, subject: Subject, body: str) -> bool:
    """This very round had a pull request, which was closed, or merged into another branch."""
    commit = subject.issue.commit
    is_first_round = "pull" not in subject.row.sent
    is_ours_unheard = ended.body_digest == digest(body) != subject.row.sent.get("body")
    return is_ours_unheard or (is_first_round and bool(commit) and ended.commit == commit)


def _store_pull(run: Run, item: Item) -> None:
    run.did["writes"] += 1
    run.store(partial(pulls.store, [item] if whole_number(item, "number") else []))


def commit_status(subject: Subject) -> Write | None:
    commit = subject.issue.commit
    checked = [hold.check_passed for hold in subject.attempts if hold.commit == commit]
    if not (subject.offers_a_branch and commit and checked) or checked[-1] is None:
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
    said = f"The runner's check {'passed' if state == 'success' else 'failed'}."
    run.write(
        "POST", f"statuses/{commit}", {"state": state, "context": CONTEXT, "description": said}
    )
    run.did["writes"] += 1


def comment(subject: Subject) -> Write | None:
    """From the first time that anyone holds the issue."""
    issue, row = subject.issue, subject.row
    holds = list(issue.holds.all())
    if not (subject.number and (holds or row.comment_id or issue.status == Issue.Status.IN_REVIEW)):
        return None
    in_force = [hold for hold in holds if hold.is_in_force(subject.now)]
    shown = [pull for pull in subject.own_pulls if pull.state != PullRequest.State.CLOSED]
    text = wording.standing(issue, in_force, shown, subject.is_parked)
    send = partial(_send_comment, subject, text)
    creates = row.comment_id is None
    return Write("comment", digest(text), send, "comment on", "Issues (write)", creates=creates)


def _send_comment(subject: Subject, text: str, run: Run) -> None:
    row, thread = subject.row, f"issues/{subject.number}/comments"
    row.sent.pop("comment", None)  # If the reply is lost, nobody knows what it says.
    run.store(lambda _: GitHubWrite.objects.filter(pk=row.pk).update(sent=row.sent))
    try:
        there = _own_comment(subject, run)
        body = f"{_marker(subject)}\n{text}"
        if there is None:
            row.comment_id = whole_number(run.write("POST", thread, {"body": body}), "id") or None
        elif text_of(there.get("body")) != body:
            run.write("PATCH", f"issues/comments/{row.comment_id}", {"body": body})
        else:
            return
        run.did["writes"] += 1
    except (Missing, Moved):
        if issues.fetch(run, subject.number):
            raise
        subject.number = 0


def _own_comment(subject: Subject, run: Run) -> Item | None:
    row = subject.row
    if row.comment_id:
        with suppress(Missing):
            return run.get(f"issues/comments/{row.comment_id}").item()
        row.comment_id, row.comments_lost = None, row.comments_lost + 1
        lost = {"comment_id": None, "comments_lost": row.comments_lost}
        run.store(lambda _: GitHubWrite.objects.filter(pk=row.pk).update(**lost))
    for item in run.get_all(f"issues/{subject.number}/comments").items():
        if text_of(item.get("body")).startswith(_marker(subject)):
            row.comment_id = whole_number(item, "id")
            return item
    return None


def _marker(subject: Subject) -> str:
    """Nobody can know it before Dibs has posted it, so the first comment that has it is Dibs'."""
    issue = subject.issue
    about = f"{issue.workspace_id} {issue.ref} {subject.number} {subject.row.comments_lost}"
    return f"{WRITTEN_BY_DIBS}{salted_hmac('github comment', about).hexdigest()[:16]} -->"


def state(subject: Subject) -> Write | None:
    """What GitHub last said is merged in by now, so a difference is a change that was made here."""
    if not (subject.origin and subject.number):
        return None
    issue, said = subject.issue, subject.origin.remembered
    wanted = issue.status if issue.is_closed else "open"
    is_agreed = (said.get("status", "open") == "open") == (wanted == "open")
    if is_agreed and ASKED_STATUS not in said:
        return None
    send = partial(_send_state, subject, None if is_agreed else wanted)
    doing = "reopen" if wanted == "open" else "close"
    return Write("state", wanted, send, doing, "Issues (write)", is_remembered=False)


def _send_state(subject: Subject, wanted: str | None, run: Run) -> None:
    """None: what was asked for never happened, and is no longer wanted."""
    origin = subject.origin
    assert origin
    if ASKED_STATUS in origin.remembered:  # It may have happened since the issues were read.
        issues.store(run, list(filter(None, [issues.fetch(run, subject.number)])))
    if run.store(partial(_ask, origin, wanted)) and wanted:
        is_duplicate = wanted == Issue.Status.CANCELLED and subject.issue.duplicate_of_id
        change = {"state": "open" if wanted == "open" else "closed"}
        change["state_reason"] = "duplicate" if is_duplicate else REASONS[wanted]
        try:
            item = run.write("PATCH", f"issues/{subject.number}", change)
        except (Missing, Moved):
            if issues.fetch(run, subject.number):
                raise
            subject.number = 0
            return
        run.did["writes"] += 1
        issues.store(run, [item])
    origin.refresh_from_db()


def _ask(origin: IssueOrigin, wanted: str | None, arrival: Arrival) -> bool:
    """False if either side has changed meanwhile."""
    origin.refresh_from_db()
    said, issue = origin.remembered, origin.row
    is_open_there = said.get("status", "open") == "open"
    is_still_wanted = bool(
        wanted
        and issue
        and "gone" not in said
        and issue.is_closed == is_open_there == (wanted != "open")
    )
    said.pop(ASKED_STATUS, None)
    said |= {ASKED_STATUS: wanted} if is_still_wanted else {}
    origin.save(update_fields=["remembered"])
    return is_still_wanted


KINDS = (pull_request, commit_status, comment, state)
