"""Locks, in the order that every write takes them.

Project gate, project, issues, links gate, cases, tasks, holds, agent, change counter.
Rows of one kind go by ascending id.
"""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Model, Q, QuerySet

from inbox.locking import locked
from inbox.models import GONE, Task
from operations import sql
from operations.postgresql.planner import prefer_indexes
from operations.refusal import Refusal
from operations.transactions import gate, pass_gate
from tracker.models import Block, Case, Issue, Project

ENTER_PROJECT_OF_ISSUE = f"""
    SELECT id, {gate("project", "project_id")} FROM tracker_issue
    WHERE workspace_id = %(workspace)s AND ref = %(ref)s
"""
LOCK_ISSUE = f"""
    SELECT title, branch, "commit", (SELECT agent_review FROM tracker_project WHERE id = project_id)
    FROM tracker_issue WHERE id = %(issue)s {sql.row_lock()}
"""
LOCK_LINKS_IF_ANY = f"""
    SELECT {gate("links", "%(workspace)s", alone=True)}
    WHERE EXISTS (SELECT 1 FROM tracker_block WHERE issue_id = %(issue)s OR blocker_id = %(issue)s)
    OR EXISTS (SELECT 1 FROM tracker_issue WHERE parent_id = %(issue)s)
    OR EXISTS (SELECT 1 FROM tracker_issue WHERE id = %(issue)s AND parent_id IS NOT NULL)
"""


class IssueLock(NamedTuple):
    pk: int
    ref: str
    title: str
    branch: str
    commit: str
    agent_review: bool
    is_linked: bool


def enter_project(project: Project) -> None:
    """For any write inside a project: keeps it from closing meanwhile, and refreshes it."""
    pass_gate("project", project.pk)
    _refresh(project, Project.objects.all())


def enter_intake(project: Project) -> None:
    """`enter_project` for uploads and webhooks, whose batches take turns so none stores twice."""
    prefer_indexes()
    enter_project(project)
    pass_gate("intake", project.pk, alone=True)


def lock_project(project: Project, *, alone: bool = False) -> None:
    """Lock and refresh a project. `alone` also waits out all work inside it, to close or pause."""
    pass_gate("project", project.pk, alone=alone)
    _refresh(project, locked(Project.objects.all()))
    if alone:
        lock_links(project.workspace_id)
        _lock_tasks(Q(project=project) & ~Q(absence__in=GONE))


def lock_links(workspace_id: int) -> None:
    """A task depends on its issue's blockers and family, so writes to linked issues take turns."""
    pass_gate("links", workspace_id, alone=True)


def lock_issues(ids: Collection[int], *, linking: bool = False) -> list[Issue]:
    """Lock issues and their tasks, after `enter_project`. `linking`: links will change."""
    issues = list(locked(Issue.objects.filter(pk__in=ids)))
    if issues:
        if linking or any(issue.parent_id for issue in issues) or _are_linked(ids):
            lock_links(issues[0].workspace_id)
        _lock_tasks(Q(issue__in=ids))
    return issues


def lock_cases(ids: Collection[int]) -> list[Case]:
    """Lock cases and their tasks, after `enter_project`."""
    cases = list(locked(Case.objects.filter(pk__in=ids)))
    _lock_tasks(Q(case__in=ids))
    return cases


def lock_issue(issue: Issue, others: Collection[Issue] | None = None) -> Issue:
    """The issue, read afresh under its locks; with those that it is about to be linked to."""
    enter_project(issue.project)
    ids = [issue.pk, *(other.pk for other in others or ())]
    found = {row.pk: row for row in lock_issues(ids, linking=others is not None)}
    for wanted in (issue, *(others or ())):
        if wanted.pk not in found:
            raise _deleted(wanted)
    found[issue.pk].project = issue.project
    return found[issue.pk]


def lock_issue_by_ref(workspace_id: int, ref: str) -> IssueLock | None:
    """`lock_issue` in plain SQL, for completing a lease. The caller locks the task next."""
    for pk, _ in sql.fetch(ENTER_PROJECT_OF_ISSUE, workspace=workspace_id, ref=ref):
        for title, branch, commit, agent_review in sql.fetch(LOCK_ISSUE, issue=pk):
            is_linked = bool(sql.fetch(LOCK_LINKS_IF_ANY, workspace=workspace_id, issue=pk))
            return IssueLock(pk, ref, title, branch, commit, bool(agent_review), is_linked)
    return None


def lock_case(case: Case) -> Case:
    """The case, read afresh under its locks."""
    enter_project(case.project)
    for found in lock_cases([case.pk]):
        found.project = case.project
        return found
    raise _deleted(case)


def _are_linked(ids: Collection[int]) -> bool:
    blocks = Block.objects.filter(Q(issue__in=ids) | Q(blocker__in=ids)).order_by().values("pk")
    return blocks.union(Issue.objects.filter(parent__in=ids).values("pk"), all=True).exists()


def _lock_tasks(which: Q) -> None:
    list(locked(Task.objects.filter(which)).values_list("pk"))


def _refresh(project: Project, rows: QuerySet[Project]) -> None:
    try:
        project.refresh_from_db(from_queryset=rows)
    except Project.DoesNotExist:
        raise _deleted(project) from None


def _deleted(row: Model) -> Refusal:
    return Refusal("not_found", f"{row} was deleted.")
