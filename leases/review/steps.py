"""What verdicts and landings share. Callers hold the issue and its tasks."""

from dataclasses import dataclass
from datetime import datetime

from holds.holder import Holder
from inbox.models import Parked, Source, Task
from leases import setbacks, transitions
from leases.models import Lease
from tracker import comments, issues
from tracker.editing import Columns
from tracker.models import Issue
from tracker.submissions import BUILDING
from workspaces import log
from workspaces.actors import Actor

CHANGES, CONFLICT, CHECK_FAILED = "request_changes", "conflict", "check_failed"
ROUNDS_BEFORE_A_PERSON = {CHANGES: 3, CHECK_FAILED: 3, CONFLICT: 10}
"""A conflict is mostly another issue's luck, so it takes many to be worth a person's time."""


@dataclass(frozen=True)
class Held:
    """The review or merge lease that a call is made under."""

    task: Task
    lease: Lease
    holder: Holder


def write(actor: Actor, issue: Issue, columns: Columns, now: datetime) -> None:
    """An agent's lease gives it the server's rights here, so no author's claim holds it up."""
    by = Actor.server(actor.workspace, actor.name) if actor.agent else actor
    issues.update_many(by, {issue: columns}, now)


def announce(actor: Actor, action: str, issue: Issue, now: datetime, **details: str) -> None:
    facts = {"title": issue.title, "branch": issue.branch, "commit": issue.commit}
    log.record(actor, action, issue.ref, now, **facts | details)


def send_back(actor: Actor, issue: Issue, why: str, note: str, now: datetime) -> None:
    """Reopen the issue for its next holder, or for a person once it has come back too often."""
    rounds = issue.setbacks.get(why, 0) + 1 if actor.agent else 0
    needs_a_person = rounds >= ROUNDS_BEFORE_A_PERSON[why]
    columns: Columns = {
        "status": Issue.Status.OPEN,
        "setbacks": issue.setbacks | {why: 0 if needs_a_person else rounds},
        "merge_default_branch": why != CHANGES,
    }
    if issue.assignee is None and (issue.project.agent_review or issue.holds.exists()):
        columns["any_agent"] = True
    comments.add(actor, issue, note, now)
    if attempt := Lease.objects.filter(BUILDING, issue=issue).order_by("generation").last():
        transitions.leave_answer(attempt, note)
    issues.update_many(actor, {issue: columns}, now)
    if needs_a_person:
        cause = Parked.ROUNDS if why == CHANGES else Parked.LANDINGS
        for task in Task.objects.filter(issue=issue, source=Source.BUG):
            setbacks.park(actor, task, cause, now)
