"""A button acts on what its reader saw, or says what has changed since.

A page gives the button a token: a sight's name, its subject, and a digest of each of its facts.
The facts are read again under the subject's locks, in the operation's own transaction.
"""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from django.utils import timezone

from claims.models import Claim
from holds.models import Hold
from inbox.lookups import find_task
from inbox.models import Parked, Task
from leases.models import Lease
from operations.refusal import Refusal, invalid
from tracker.locks import lock_case, lock_issue, lock_project
from tracker.lookups import find, find_project
from tracker.models import Assignment, Issue, Project
from workspaces.actors import Actor

Facts = list[tuple[object, str]]
"""Each value, and what to say of the subject if its reader saw another."""


class Sight(NamedTuple):
    lock: Callable[[Actor, str], Any]
    facts: Callable[[Any], Facts]


def token(sight: str, subject: Task | Issue | Assignment | Project) -> str:
    return _token(sight, getattr(subject, "task_id", subject.ref), SIGHTS[sight].facts(subject))


def row_token(issue: Issue, in_force: Iterable[Hold]) -> str:
    """For a list, which has read its rows' holds already."""
    holding = _holding({hold.pk: hold.agent.name for hold in in_force})
    return _token("issue_row", issue.ref, [_status_of(issue), holding])


def by_subject(tokens: str) -> dict[str, str]:
    """The ticked rows' tokens come in one field, a line each."""
    return {each.partition(" ")[2].partition(" ")[0]: each for each in tokens.splitlines()}


def check(actor: Actor, seen: str) -> None:
    """Lock the token's subject, and refuse if it is no longer as it was."""
    match seen.split(" "):
        case [sight, name, digests] if sight in SIGHTS and seen.isascii() and seen.isprintable():
            facts = SIGHTS[sight].facts(SIGHTS[sight].lock(actor, name))
        case _:
            raise invalid("seen", "Load the page again.")
    for (value, change), digest in zip(facts, digests.split("."), strict=False):
        if _digest(value) != digest:
            raise Refusal("conflict", f"{name.rpartition(':')[2]} {change}. Nothing was changed.")


def _token(sight: str, name: str, facts: Facts) -> str:
    return f"{sight} {name} {'.'.join(_digest(value) for value, _ in facts)}"


def _digest(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()[:10]


def _wait_of(task: Task) -> Facts:
    asks = task.parked == Parked.QUESTION
    parking = "has been parked" if task.parked else "has already been answered or requeued"
    return [
        (task.generation, "has a new question" if asks else "has been taken by an agent meanwhile"),
        (task.parked, parking),
    ]


def _status_of(subject: Issue | Assignment) -> tuple[object, str]:
    return subject.status, f"is {subject.get_status_display().lower()} now"


def _version_of(issue: Issue) -> Facts:
    return [
        _status_of(issue),
        (issue.commit, "is at another commit than the one you looked at"),
        (issue.approved, "has been approved meanwhile" if issue.approved else "lost its approval"),
        (issue.updated_at.timestamp(), "was edited or handed in again after you looked"),
    ]


def _state_of(assignment: Assignment) -> Facts:
    whose = assignment.any_agent, assignment.assignee_agent_id, assignment.assignee_member_id
    return [
        _status_of(assignment),
        (whose, "has been given to someone else meanwhile"),
    ]


def _holders_of(issue: Issue) -> Facts:
    holds = Hold.objects.in_force(timezone.now()).filter(issue=issue)
    return [_holding(dict(holds.values_list("pk", "agent__name")))]


def _holders_in_project(project: Project) -> Facts:
    now, inside = timezone.now(), {"workspace": project.workspace_id, "project_key": project.key}
    agents: dict[int, str] = {}
    for holds in (Lease.objects.in_force(now), Claim.objects.visible().in_force(now)):
        agents.update(holds.filter(**inside).values_list("pk", "agent__name"))
    return [_holding(agents)]


def _holding(agents: dict[int, str]) -> tuple[object, str]:
    if not agents:
        return [], "is no longer held by anyone"
    return sorted(agents), f"has other holders than you were shown, such as {agents[max(agents)]}"


def _locked_issue(actor: Actor, ref: str) -> Issue:
    return lock_issue(find(actor, Issue, ref))


def _locked_assignment(actor: Actor, ref: str) -> Assignment:
    lock_case(find(actor, Assignment, ref).case)
    return find(actor, Assignment, ref)


def _locked_project(actor: Actor, key: str) -> Project:
    project = find_project(actor, key)
    lock_project(project, alone=True)
    return project


SIGHTS = {
    "wait": Sight(lambda actor, task_id: find_task(actor, task_id, lock=True), _wait_of),
    "version": Sight(_locked_issue, _version_of),
    "assignment": Sight(_locked_assignment, _state_of),
    "issue_holders": Sight(_locked_issue, _holders_of),
    "issue_row": Sight(_locked_issue, lambda issue: [_status_of(issue), *_holders_of(issue)]),
    "project_holders": Sight(_locked_project, _holders_in_project),
}
