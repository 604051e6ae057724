"""How tasks are shown: as rows of the inbox, and whole."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet
from rest_framework import serializers

from claims import replies as claim_replies
from claims.attempts import AttemptReply, earlier_attempts
from claims.models import Claim
from inbox import pool, ranking, rows
from inbox.models import Source, Task
from leases import replies as lease_replies
from operations.fields import OrNull, Plus, Strings, Time
from operations.prepared import prepared
from tracker.api.cases import ResultReply
from tracker.models import Case, Issue, Result
from tracker.results import awaiting_triage
from workspaces.holders import WITH_HOLDER
from workspaces.models import Workspace

FAILURES_SHOWN = 5
GROUP_CASES_SHOWN = 1_000
ISSUE_DETAILS = ("description", "kind", "repro_command", "repro_steps", "repro_links", "source_url")


class PartReply(serializers.Serializer):
    part = serializers.ChoiceField(["priority", "age", "actionability", "urgency"])
    points = serializers.IntegerField()
    reason = serializers.CharField()


class RowReply(serializers.Serializer):
    task_id = serializers.CharField()
    source = serializers.ChoiceField(Source.values)  # type: ignore[assignment]
    project = serializers.CharField(source="project_key")
    ref = serializers.CharField()
    title = serializers.CharField()
    score = serializers.IntegerField()
    explain = PartReply(many=True)
    pinned = serializers.BooleanField()
    labels = Strings()
    count = serializers.IntegerField(help_text="Its failures, or a group's cases.")
    failed_releases = serializers.IntegerField()
    expiries = serializers.IntegerField(help_text="Leases on it that ran out.")
    claim_args = serializers.DictField(
        allow_null=True, help_text="What to pass to claim_task. Null unless it is free."
    )
    holder = serializers.DictField(allow_null=True)
    project_holder = serializers.DictField(allow_null=True, help_text="Who claims its project.")


class TaskReply(RowReply):
    in_inbox = serializers.BooleanField()
    cause = OrNull(help_text="Why it is out of the inbox, if not because it is held.")
    available_at = Time(allow_null=True)
    finished_by = serializers.CharField(help_text="The operation that finishes it.")
    priority = OrNull()
    due_at = Time(allow_null=True)
    feature = OrNull(source="feature_name")
    description = serializers.CharField(required=False)
    kind = serializers.CharField(required=False)
    repro_command = serializers.CharField(required=False)
    repro_steps = serializers.CharField(required=False)
    repro_links = Strings(required=False)
    source_url = serializers.CharField(required=False)
    case = serializers.CharField(required=False, source="case_ref", help_text="The case's ref.")
    purpose = serializers.CharField(required=False)
    steps = serializers.CharField(required=False)
    spec = serializers.CharField(required=False)
    cases = Strings(required=False, help_text="A group's cases.")
    failures = ResultReply(many=True, help_text=f"The newest {FAILURES_SHOWN}.")
    attempts = AttemptReply(many=True, help_text="What earlier holders left, oldest first.")


def as_rows(
    workspace: Workspace,
    tasks: Sequence[Task],
    now: datetime,
    session_id: str = "",
    holders: dict[str, dict[str, Any]] | None = None,
) -> list[Any]:
    """Tasks as `RowReply` reads them. `holders`, by slot, saves looking up the leases."""
    if holders is None:
        leases = rows.open_leases(task for task in tasks if task.is_leased(now))
        holders = {slot: lease_replies.holder_of(lease) for slot, lease in leases.items()}
    projects = set(_claimed_projects(workspace.pk)) & {task.project_id for task in tasks}
    issues = [task.issue_id for task in tasks if task.is_claimed(now)]
    claims: Iterable[Claim] = ()
    if projects or issues:
        on_these = Claim.objects.in_force(now).filter(Q(project__in=projects) | Q(issue__in=issues))
        claims = on_these.select_related(WITH_HOLDER)
    claimed = {claim.target: claim_replies.holder_of(claim, now) for claim in claims}
    session = {"session_id": session_id} if session_id else {}
    shown = []
    for task in tasks:
        parts = ranking.explain(task, now)
        # A stored score may lag while a backlog ages; what is shown is always current.
        task.score = sum(part.points for part in parts)
        holder = holders.get(task.slot) or claimed.get(task.ref)
        cause, until = pool.absence_of(task, workspace, now)
        free = not (holder or cause)
        shown.append(
            Plus(
                task,
                explain=parts,
                holder=holder,
                project_holder=claimed.get(task.project_key),
                claim_args={"task_id": task.task_id, **session} if free else None,
                in_inbox=free,
                cause=cause,
                available_at=until,
            )
        )
    return shown


def whole(
    workspace: Workspace, task: Task, now: datetime, holder: dict[str, Any] | None = None
) -> Plus:
    """A task as `TaskReply` reads it: its row, and all that is needed to start on it."""
    row = as_rows(workspace, [task], now, holders={task.slot: holder} if holder else None)[0]
    leased_before = task.generation > task.is_leased(now)
    attempts = earlier_attempts(
        workspace.pk,
        now,
        rows.leases_on(task) if leased_before else None,
        # The mark is kept up only while an issue is in the pool.
        task.ref if task.was_claimed or (task.issue_id and task.absence) else "",
    )
    return Plus(row, attempts=attempts, failures=_failures(task, now), **_details(task))


@prepared
def _claimed_projects(workspace_id: int) -> "QuerySet[Claim, Any]":
    claims = Claim.objects.filter(workspace=workspace_id, ended_at=None, issue=None)
    return claims.values_list("project", flat=True)


@prepared
def _issue_details(issue_id: int) -> "QuerySet[Issue, Any]":
    return Issue.objects.filter(pk=issue_id).values(*ISSUE_DETAILS, feature_name=F("feature__name"))


def _details(task: Task) -> dict[str, Any]:
    if task.issue_id:
        return next(iter(_issue_details(task.issue_id)), {})
    if task.case_id:
        case = Case.objects.filter(pk=task.case_id).select_related("feature").first()
        if case is None:
            return {}
        details = {"case_ref": case.ref, "steps": case.steps, "spec": case.spec}
        if task.assignment_id:
            details["purpose"] = "write_spec" if task.is_spec_work else "run"
        return {**details, "feature_name": case.feature}
    members = task.members.order_by("case").values_list("case__ref", flat=True)
    return {"cases": list(members[:GROUP_CASES_SHOWN])}


def _failures(task: Task, now: datetime) -> list[Result]:
    if not task.count:
        return []
    if task.issue_id:
        failures = Result.objects.filter(bug=task.issue_id)
    elif task.is_group:
        cases = task.members.values("case")
        failures = awaiting_triage(task.project, now).filter(
            case__in=cases, signature=task.signature
        )
    else:
        failures = awaiting_triage(task.project, now).filter(case=task.case_id)
    return list(failures.select_related("case", "bug").order_by("-pk")[:FAILURES_SHOWN])
