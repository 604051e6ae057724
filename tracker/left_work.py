"""Unfinished work does not stay assigned to a member who has gone, or to their agents."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from operations.bulk import chunks
from operations.refusal import Refusal
from tracker import cases, issues
from tracker.editing import Columns
from tracker.locks import enter_project, lock_cases, lock_issues
from tracker.models import Assignment, Issue, Project
from workspaces.actors import Actor
from workspaces.models import Agent, Member, Workspace

TO_BE_DONE = Q(status="open", project__status=Project.Status.ACTIVE)
"""Of issues and of assignments."""


def unfinished_issues(members: Collection[Member]) -> QuerySet[Issue]:
    return Issue.objects.filter(_theirs(members), status__in=Issue.UNFINISHED)


def open_assignments(members: Collection[Member]) -> QuerySet[Assignment]:
    return Assignment.objects.filter(_theirs(members), status=Assignment.Status.OPEN)


def with_the_absent(workspace: Workspace) -> Q | None:
    """The filter for work whose assignee cannot go on with it, if there is anyone such."""
    away = Q(removed_at__isnull=False) | Q(user__is_active=False)
    members = list(workspace.members.filter(away).values_list("pk", flat=True))
    agents = list(workspace.agents.filter(disabled_at__isnull=False).values_list("pk", flat=True))
    if not (members or agents):
        return None
    return TO_BE_DONE & (Q(assignee_member__in=members) | Q(assignee_agent__in=agents))


def hand_on(actor: Actor, member: Member, **signal: Any) -> None:
    """Their agents' work goes to Any agent, and their own to nobody."""
    server = Actor.server(actor.workspace, actor.name)
    left = unfinished_issues([member]), open_assignments([member])
    homes = {pk for rows in left for pk in rows.values_list("project", flat=True).distinct()}
    for project in Project.objects.filter(pk__in=homes).order_by("pk"):
        try:
            enter_project(project)
        except Refusal:  # deleted meanwhile
            continue
        _hand_on_issues(server, left[0].filter(project=project))
        _hand_on_assignments(server, left[1].filter(project=project))


def _hand_on_issues(actor: Actor, left: QuerySet[Issue]) -> None:
    for ids in chunks(left.values_list("pk", flat=True)):
        lock_issues(ids)
        edits = {issue: _handed_on(issue) for issue in left.filter(pk__in=ids)}
        issues.update_many(actor, edits, timezone.now())


def _hand_on_assignments(actor: Actor, left: QuerySet[Assignment]) -> None:
    for ids in chunks(set(left.values_list("case", flat=True))):
        lock_cases(ids)
        for assignment in left.filter(case__in=ids).order_by("pk"):
            columns = _handed_on(assignment)
            alike = cases.open_assignments(assignment.case, assignment.purpose)
            if columns["any_agent"] and alike.filter(any_agent=True).exists():
                columns = {"status": Assignment.Status.CANCELLED}
            cases.update_assignment(actor, assignment, columns, timezone.now())


def _handed_on(work: Issue | Assignment) -> Columns:
    return {"any_agent": work.is_for_agents, "assignee_agent": None, "assignee_member": None}


def _theirs(members: Collection[Member]) -> Q:
    agents = Agent.objects.filter(member__in=members)
    return Q(assignee_member__in=members) | Q(assignee_agent__in=agents)
