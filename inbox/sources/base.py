"""What a source of tasks must say."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Generic, TypeVar

from django.db.models import Count, Q, QuerySet

from inbox.models import ProjectAbsence, Task
from operations.bulk import unsaved
from tracker import comments
from tracker.lookups import find
from tracker.models import Case, Issue, Project, Result
from workspaces.actors import Actor

Work = TypeVar("Work", Issue, Case)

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
    "variant_of",
    "last_failure_id",
    "leaves_at",
    "was_claimed",
    "claimed_until",
)
OPEN_BUT_NOT_FOR_AGENTS = Q(status="open", any_agent=False, assignee_agent=None)
TRACED = Count("pk", filter=~Q(trace=""))


class TaskSource(ABC, Generic[Work]):
    name: str
    about: type[Work]
    """Its tasks are derived again whenever one of these changes."""

    @abstractmethod
    def derive(self, work: dict[int, Work], now: datetime) -> Iterable[Task]:
        """The tasks that this work makes now, unsaved."""

    @abstractmethod
    def finished_by(self, task: Task) -> str:
        """The operation that finishes it."""

    def details(self, task: Task) -> dict[str, Any]:
        """What its holder needs to start, as fields of `TaskReply`."""
        case = Case.objects.filter(pk=task.case_id or 0).select_related("feature").first()
        if case is None:
            return {}
        facts = {"case_ref": case.ref, "steps": case.steps, "spec": case.spec}
        return {**facts, "feature_name": case.feature, **comments.for_holder(case)}

    def failures(self, task: Task, now: datetime) -> QuerySet[Result]:
        return Result.objects.none()

    def reassigned_among(self, tasks: Collection[Task]) -> set[int]:
        """Of tasks that it no longer makes, the ids of those whose work is still open."""
        return set()

    def is_finished_for_good(self, task: Task) -> bool:
        """If the task returns, it is new work, and not the same work reopened."""
        return False

    def find_work(self, actor: Actor, ref: str) -> Any:
        return find(actor, self.about, ref)

    def task_id(self, ref: str) -> str:
        return f"{self.name}:{ref}"

    def new_task(self, ref: str, work: Work, now: datetime, **columns: Any) -> Task:
        common = {
            "workspace_id": work.workspace_id,
            "task_id": self.task_id(ref),
            "work_key": self.task_id(ref),
            "source": self.name,
            "project": work.project,
            "project_key": work.project.key,
            "project_absence": project_absence(work.project),
            "title": work.title,
            "priority": work.priority,
            "since": now,
            "source_updated_at": work.updated_at,
        }
        return unsaved(Task, common | columns)


def project_absence(project: Project) -> str:
    if project.is_closed:
        return ProjectAbsence.CLOSED
    return ProjectAbsence.PAUSED if project.paused else ""
