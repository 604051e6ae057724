"""`bug:WEB-12`: an open issue that is assigned to Any agent, or to a named one."""

import json
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from holds.models import IS_CLAIM, Hold
from inbox.models import WAITING, Absence, Source, Task
from inbox.sources.base import OPEN_BUT_NOT_FOR_AGENTS, TRACED, TaskSource
from operations import sql
from tracker import family
from tracker.comments import newest
from tracker.models import Block, Comment, Issue, Result
from tracker.obstacles import Obstacles, unfinished_children, values_if_any, waits_for

DETAILS = ("description", "kind", "repro_command", "repro_steps", "source_url", "discovered_from")
HAS_FAMILY = """issue.parent_id IS NOT NULL
    OR EXISTS (SELECT 1 FROM tracker_issue child WHERE child.parent_id = issue.id)"""
READ_DETAILS = f"""
    SELECT feature.name, repro_links, branch, merge_default_branch,
        {", ".join(f"issue.{name}" for name in DETAILS)},
        (SELECT count(*) FROM tracker_comment WHERE issue_id = issue.id AND NOT outsider),
        {HAS_FAMILY}
    FROM tracker_issue issue LEFT JOIN tracker_feature feature ON feature.id = issue.feature_id
    WHERE issue.id = %(issue)s
"""


class Bugs(TaskSource[Issue]):
    name, about = Source.BUG, Issue

    def derive(self, work: dict[int, Issue], now: datetime) -> Iterable[Task]:
        tasks = {
            pk: self._task(issue, now)
            for pk, issue in work.items()
            if issue.status == Issue.Status.OPEN and issue.is_for_agents
        }
        if tasks:
            note_obstacles(tasks, [work[pk] for pk in tasks])
            note_blocking(tasks)
            _note_failures(tasks)
            _note_claims(tasks)
        return tasks.values()

    def finished_by(self, task: Task) -> str:
        return "update_task_lease"

    def details(self, task: Task) -> dict[str, Any]:
        rows = sql.fetch(READ_DETAILS, issue=task.issue_id)
        for feature, links, branch, must_merge, *texts, said, has_family in rows:
            named = dict(zip(DETAILS, texts, strict=True))
            thread = newest(Comment.objects.filter(issue=task.issue_id)) if said else []
            named |= {"comments": thread, "comment_count": said}
            if branch or must_merge:
                named |= {"branch": branch, "merge_default_branch": bool(must_merge)}
            named |= _surroundings(task) if has_family or task.absence in WAITING else {}
            return {**named, "feature_name": feature, "repro_links": json.loads(links)}
        return {}

    def failures(self, task: Task, now: datetime) -> QuerySet[Result]:
        return Result.objects.filter(bug=task.issue_id)

    def reassigned_among(self, tasks: Collection[Task]) -> set[int]:
        by_issue = {task.issue_id: task.pk for task in tasks}
        still_open = Issue.objects.filter(OPEN_BUT_NOT_FOR_AGENTS, pk__in=by_issue)
        return {by_issue[pk] for pk in still_open.values_list("pk", flat=True)}

    def _task(self, issue: Issue, now: datetime) -> Task:
        return self.new_task(
            issue.ref,
            issue,
            now,
            issue_id=issue.pk,
            agent_id=issue.assignee_agent_id,
            labels=issue.labels,
            due_at=issue.due_at,
            has_repro=bool(issue.repro_command.strip()),
        )


def _surroundings(task: Task) -> dict[str, Any]:
    """What its issue is a part of, is made of, and waits for."""
    issue = (
        Issue.objects.filter(pk=task.issue_id or 0).prefetch_related(family.with_children()).first()
    )
    if issue is None:
        return {}
    found = {
        "parent": issue.parent and issue.parent.ref,
        "ancestors": family.context(issue),
        "children": family.children(issue),
        "on_hold": issue.on_hold,
        "available_at": issue.on_hold_until,
        "waits_for": waits_for(issue) if task.absence in WAITING else [],
    }
    return {name: value for name, value in found.items() if value}


def note_obstacles(tasks: dict[int, Task], issues: list[Issue]) -> None:
    obstacles = Obstacles(issues)
    parents = set(unfinished_children(tasks).values_list("parent", flat=True).distinct())
    for issue in issues:
        if obstacles.holds(issue):
            tasks[issue.pk].absence = Absence.ON_HOLD
        elif obstacles.blockers(issue):
            tasks[issue.pk].absence = Absence.BLOCKED
        elif issue.pk in parents:
            tasks[issue.pk].absence = Absence.HAS_CHILDREN


def note_blocking(tasks: dict[int, Task]) -> None:
    blocks, is_open = Block.objects.filter(blocker__in=tasks), Q(issue__status=Issue.Status.OPEN)
    for _, blocker in values_if_any(blocks, len(tasks), is_open, "blocker"):
        tasks[blocker].blocks_others = True


def _note_failures(tasks: dict[int, Task]) -> None:
    linked = Result.objects.filter(bug__in=tasks).values_list("bug")
    for bug, count, traced in linked.annotate(Count("pk"), traced=TRACED):
        tasks[bug].count, tasks[bug].has_trace = count, bool(traced)


def _note_claims(tasks: dict[int, Task]) -> None:
    by_issue = Hold.objects.filter(IS_CLAIM, issue__in=tasks).values("issue")
    for claim in Hold.objects.filter(pk__in=by_issue.annotate(latest=Max("pk")).values("latest")):
        task = tasks[claim.issue_id or 0]
        task.was_claimed = True
        if not claim.superseded:
            task.claimed_until = claim.ends_at
