"""The tasks that the tracked work makes now, computed from scratch. Writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q

from claims import states
from claims.models import Claim
from inbox.models import Absence, ProjectAbsence, Source, Task
from operations.building import new_row
from tracker.models import Assignment, Block, Case, Issue, Project, Result
from tracker.results import TRIAGE_WINDOW, awaiting_triage

DERIVED_FIELDS = (
    "absence",
    "project_absence",
    "agent_id",
    "title",
    "priority",
    "labels",
    "due_at",
    "has_repro",
    "has_trace",
    "blocks_others",
    "source_updated_at",
    "count",
    "signature",
    "last_failure_id",
    "leaves_at",
    "was_claimed",
    "claimed_until",
)
FEW_ISSUES = 20
FOR_AGENTS = Q(any_agent=True) | Q(assignee_agent__isnull=False)
TRACED = Count("pk", filter=~Q(trace=""))


def project_absence(project: Project) -> str:
    if project.is_closed:
        return ProjectAbsence.CLOSED
    return ProjectAbsence.PAUSED if project.paused else ""


def tasks_of_issues(ids: Collection[int], now: datetime) -> list[Task]:
    rows = Issue.objects.filter(FOR_AGENTS, pk__in=ids, status=Issue.Status.OPEN)
    issues = list(rows.defer("description").prefetch_related("project"))
    tasks = {issue.pk: _bug_task(issue, now) for issue in issues}
    if not tasks:
        return []
    for waiter, blocker, status in _blocks_in_force(tasks):
        if blocker in tasks:
            tasks[blocker].blocks_others = True
        waiting = tasks.get(waiter)
        if waiting and not (status == Issue.Status.IN_REVIEW and waiting.project.review_unblocks):
            waiting.absence = Absence.BLOCKED
    linked = Result.objects.filter(bug__in=tasks).values_list("bug")
    for bug, count, traced in linked.annotate(Count("pk"), traced=TRACED):
        tasks[bug].count, tasks[bug].has_trace = count, bool(traced)
    for claim in Claim.objects.filter(issue__in=tasks):
        task = tasks[claim.issue_id or 0]
        task.was_claimed = True
        if not claim.superseded:
            task.claimed_until = states.blocks_until(claim)
    return list(tasks.values())


def _blocks_in_force(ids: Collection[int]) -> Iterable[tuple[int, int, str]]:
    blocks = Block.objects.filter(Q(issue__in=ids) | Q(blocker__in=ids))
    # For many ids, PostgreSQL's join reads every issue even when there is no block to join.
    if len(ids) > FEW_ISSUES and not blocks.exists():
        return ()
    in_force = blocks.filter(issue__status=Issue.Status.OPEN, blocker__status__in=Issue.UNFINISHED)
    return in_force.values_list("issue", "blocker", "blocker__status")


def tasks_of_cases(ids: Collection[int], now: datetime) -> list[Task]:
    rows = Case.objects.filter(pk__in=ids).defer("steps").prefetch_related("project")
    cases = {case.pk: case for case in rows}
    assignments = Assignment.objects.filter(case__in=cases, status=Assignment.Status.OPEN)
    tasks, stood_in = [], set()
    for assignment in assignments:
        case = cases[assignment.case_id]
        if assignment.purpose == Assignment.Purpose.WRITE_SPEC:
            stood_in.add(case.pk)
        if assignment.is_for_agents and case.status != Case.Status.RETIRED:
            tasks.append(_assignment_task(assignment, case, now))
    for case in cases.values():
        if case.lacks_spec:
            absence = Absence.STOOD_IN if case.pk in stood_in else ""
            tasks.append(_task(Source.SPEC_GAP, case.ref, case, now, case=case, absence=absence))
    return [*tasks, *_triage_tasks(cases, now)]


def reassigned_among(rows: Collection[Task]) -> set[int]:
    """Of rows whose source has left the pool, the ids of those whose work is still open."""
    issues = {row.issue_id: row.pk for row in rows if row.issue_id}
    assignments = {row.assignment_id: row.pk for row in rows if row.assignment_id}
    still_open = ~FOR_AGENTS & Q(status="open")
    open_issues = Issue.objects.filter(still_open, pk__in=issues)
    open_assignments = Assignment.objects.filter(still_open, pk__in=assignments)
    return {issues[pk] for pk in open_issues.values_list("pk", flat=True)} | {
        assignments[pk] for pk in open_assignments.values_list("pk", flat=True)
    }


def _task(source: str, ref: str, work: Issue | Case, now: datetime, **columns: Any) -> Task:
    task_id = f"{source}:{ref}"
    defaults = {"slot": task_id, "since": now, "source_updated_at": work.updated_at}
    return new_row(
        Task,
        workspace_id=work.workspace_id,
        task_id=task_id,
        source=source,
        project=work.project,
        project_key=work.project.key,
        project_absence=project_absence(work.project),
        title=work.title,
        priority=work.priority,
        **defaults | columns,
    )


def _bug_task(issue: Issue, now: datetime) -> Task:
    return _task(
        Source.BUG,
        issue.ref,
        issue,
        now,
        issue_id=issue.pk,
        agent_id=issue.assignee_agent_id,
        labels=issue.labels,
        due_at=issue.due_at,
        has_repro=bool(issue.repro_command.strip()),
    )


def _assignment_task(assignment: Assignment, case: Case, now: datetime) -> Task:
    task = _task(
        Source.ASSIGNMENT,
        assignment.ref,
        case,
        now,
        case=case,
        assignment=assignment,
        agent_id=assignment.assignee_agent_id,
        due_at=assignment.due_at,
        source_updated_at=assignment.updated_at,
    )
    if assignment.purpose == Assignment.Purpose.WRITE_SPEC:
        task.slot = f"{Source.SPEC_GAP}:{case.ref}"
    return task


def _triage_tasks(cases: dict[int, Case], now: datetime) -> Iterator[Task]:
    by_project: dict[Project, list[int]] = defaultdict(list)
    for case in cases.values():
        by_project[case.project].append(case.pk)
    for project, ids in by_project.items():
        failures = awaiting_triage(project, now).filter(case__in=ids).values("case")
        summaries = list(
            failures.annotate(
                count=Count("pk"),
                traced=TRACED,
                oldest=Min("received_at"),
                newest=Max("received_at"),
                last=Max("pk"),
            )
        )
        latest = Result.objects.filter(pk__in=[summary["last"] for summary in summaries])
        signatures = dict(latest.values_list("pk", "signature"))
        for summary in summaries:
            case = cases[summary["case"]]
            yield _task(
                Source.FAILURE_TRIAGE,
                case.ref,
                case,
                now,
                case=case,
                since=summary["oldest"],
                source_updated_at=summary["oldest"],
                leaves_at=summary["newest"] + TRIAGE_WINDOW,
                count=summary["count"],
                has_trace=bool(summary["traced"]),
                last_failure_id=summary["last"],
                signature=signatures.get(summary["last"], ""),
            )
