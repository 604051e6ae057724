"""Locks, in the order that every write takes them.

Project gate, project, issues, links gate, cases, inbox rows, hold rows, agent, change counter.
Rows of one kind go by ascending id.
"""

from collections.abc import Collection
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from operations.postgresql.planner import prefer_indexes
from operations.refusal import Refusal
from operations.transactions import pass_gate
from tracker.models import Block, Case, Issue, Project
from tracker.news import locking

Row = TypeVar("Row", bound=Model)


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
    _refresh(project, _locked(Project.objects.all()))
    if alone:
        lock_links(project.workspace_id)
        locking.send(None, projects=[project.pk], issues=(), cases=())


def lock_links(workspace_id: int) -> None:
    """An issue's task depends on its blockers, so writes to linked issues go one at a time."""
    pass_gate("links", workspace_id, alone=True)


def lock_issues(ids: Collection[int], *, linking: bool = False) -> list[Issue]:
    """Lock issues and their inbox rows, after `enter_project`. `linking`: blockers will change."""
    issues = list(_locked(Issue.objects.filter(pk__in=ids)))
    if issues:
        if linking or Block.objects.filter(Q(issue__in=ids) | Q(blocker__in=ids)).exists():
            lock_links(issues[0].workspace_id)
        locking.send(None, projects=(), issues=ids, cases=())
    return issues


def lock_cases(ids: Collection[int]) -> list[Case]:
    """Lock cases and their inbox rows, after `enter_project`."""
    cases = list(_locked(Case.objects.filter(pk__in=ids)))
    locking.send(None, projects=(), issues=(), cases=ids)
    return cases


def lock_issue(issue: Issue, blockers: Collection[Issue] | None = None) -> Issue:
    """The issue, read afresh under its locks; with the blockers that it is about to be given."""
    enter_project(issue.project)
    ids = [issue.pk, *(blocker.pk for blocker in blockers or ())]
    locked = {row.pk: row for row in lock_issues(ids, linking=blockers is not None)}
    for wanted in (issue, *(blockers or ())):
        if wanted.pk not in locked:
            raise _deleted(wanted)
    locked[issue.pk].project = issue.project
    return locked[issue.pk]


def lock_case(case: Case) -> Case:
    """The case, read afresh under its locks."""
    enter_project(case.project)
    for locked in lock_cases([case.pk]):
        locked.project = case.project
        return locked
    raise _deleted(case)


def _locked(rows: QuerySet[Row]) -> QuerySet[Row]:
    # A plain FOR UPDATE would also block inserts of rows that point to these.
    return rows.select_for_update(no_key=True).order_by("pk")


def _refresh(project: Project, rows: QuerySet[Project]) -> None:
    try:
        project.refresh_from_db(from_queryset=rows)
    except Project.DoesNotExist:
        raise _deleted(project) from None


def _deleted(row: Model) -> Refusal:
    return Refusal("not_found", f"{row} was deleted.")
