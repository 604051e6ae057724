"""How tasks are shown: as rows of the inbox, and whole."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from rest_framework import serializers

from holds.attempts import AttemptReply, CheckReply, earlier_attempts
from holds.models import Hold
from holds.replies import holder_of
from holds.who_holds import holds_on
from inbox import availability, ranking
from inbox.availability import ANYONE, Taker, Withheld
from inbox.models import ON_REQUEST, Source, Task
from inbox.sources import SOURCES
from operations.fields import OrNull, Strings, Time, WithExtras
from tracker.api.cases import ResultReply
from tracker.api.comments import CommentReply
from tracker.api.family import AncestorReply, RelativeReply
from tracker.models import Result

FAILURES_SHOWN = 5
OF_HANDED_IN_WORK = (
    "branch",
    "commit",
    "summary",
    "diffstat",
    "check",
    "diff_url",
    "default_branch",
)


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
    comments = CommentReply(many=True, required=False, help_text="The newest, oldest first.")
    comment_count = serializers.IntegerField(required=False, help_text="All are in list_comments.")
    parent = serializers.CharField(required=False)  # type: ignore[assignment]
    ancestors = AncestorReply(many=True, required=False, help_text="Its parent first.")
    children = RelativeReply(many=True, required=False)
    on_hold = serializers.CharField(required=False)
    waits_for = Strings(required=False, help_text="Blockers, children, and ancestors on hold.")
    discovered_from = OrNull(required=False)
    branch = OrNull(required=False, help_text="Of work that was handed in.")
    commit = OrNull(required=False)
    summary = OrNull(required=False, help_text="What its author said of the work.")
    diffstat = OrNull(required=False)
    check = CheckReply(required=False, allow_null=True, source="last_check")
    diff_url = OrNull(required=False)
    default_branch = OrNull(required=False)
    merge_default_branch = serializers.BooleanField(
        required=False, help_text="It failed to land: merge the default branch into its branch."
    )
    case = serializers.CharField(required=False, source="case_ref", help_text="The case's ref.")
    purpose = serializers.CharField(required=False)
    steps = serializers.CharField(required=False)
    spec = serializers.CharField(required=False)
    cases = Strings(required=False, help_text="A group's cases.")
    failures = ResultReply(many=True, help_text=f"The newest {FAILURES_SHOWN}.")
    attempts = AttemptReply(many=True, help_text="What earlier holders left, oldest first.")

    def to_representation(self, task: Any) -> dict[str, Any]:
        shown = super().to_representation(task)
        if task.source not in ON_REQUEST:
            for name in OF_HANDED_IN_WORK:
                if shown[name] is None:
                    del shown[name]
        return shown


def as_rows(tasks: Sequence[Task], now: datetime, taker: Taker = ANYONE) -> list[Any]:
    """Tasks of one workspace, as `RowReply` reads them."""
    if not tasks:
        return []
    holds = holds_on(
        tasks[0].workspace_id,
        now,
        work_keys=[task.work_key for task in tasks if task.is_leased(now)],
        issues=[task.issue_id for task in tasks if task.issue_id and task.is_claimed(now)],
        projects={task.project_id for task in tasks},
    )
    withheld = availability.why_withheld(tasks, now, taker)
    return [_row(task, holds, withheld[task.pk], now, taker.session_id or "") for task in tasks]


def in_full(
    task: Task, now: datetime, just_granted: Hold | None = None, taker: Taker = ANYONE
) -> Any:
    """A task as `TaskReply` reads it: its row, and all that is needed to start on it."""
    if just_granted:
        on_project = holds_on(task.workspace_id, now, projects=[task.project_id])
        row = _row(task, [just_granted, *on_project], Withheld(), now)
    else:
        (row,) = as_rows([task], now, taker)
    source = SOURCES[task.source]
    leased_before = task.generation > task.is_leased(now)
    # The mark is kept up only while an issue is in the pool.
    claimed_before = task.was_claimed or (task.issue_id and task.absence)
    vars(row).update(
        source.details(task),
        finished_by=source.finished_by(task),
        failures=_newest_failures(task, now) if task.count else [],
        attempts=earlier_attempts(
            now,
            leases=task.its_leases if leased_before else None,
            claims=Q(issue=task.issue_id) if claimed_before else None,
        ),
    )
    return row


def _row(
    task: Task, holds: list[Hold], withheld: Withheld, now: datetime, session_id: str = ""
) -> WithExtras:
    def holder_at(*names: str) -> dict[str, Any] | None:
        found = (hold for hold in holds if (hold.work_key or hold.target) in names)
        return next((holder_of(hold, now) for hold in found), None)

    parts = ranking.explain(task, now)
    # A stored score may lag while a backlog ages; what is shown is always current.
    task.score = sum(part.points for part in parts)
    holder = holder_at(task.work_key, task.ref)
    is_free = not (holder or withheld.cause)
    session = {"session_id": session_id} if session_id else {}
    return WithExtras(
        task,
        explain=parts,
        holder=holder,
        project_holder=holder_at(task.project_key),
        claim_args={"task_id": task.task_id, **session} if is_free else None,
        in_inbox=is_free,
        cause=withheld.cause,
        available_at=withheld.until,
    )


def _newest_failures(task: Task, now: datetime) -> list[Result]:
    failures = SOURCES[task.source].failures(task, now)
    return list(failures.select_related("case", "bug").order_by("-pk")[:FAILURES_SHOWN])
