"""`assignment:WEB-A3`: an open request to an agent to run a case, or to write its spec."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from inbox.models import Source, Task
from inbox.sources.base import OPEN_BUT_NOT_FOR_AGENTS, TaskSource
from inbox.sources.spec_gaps import SpecGaps
from tracker.lookups import find
from tracker.models import Assignment, Case
from workspaces.actors import Actor


class Assignments(TaskSource[Case]):
    name, about = Source.ASSIGNMENT, Case

    def derive(self, work: dict[int, Case], now: datetime) -> Iterator[Task]:
        for assignment in Assignment.objects.filter(case__in=work, status=Assignment.Status.OPEN):
            case = work[assignment.case_id]
            if not assignment.is_for_agents or case.status == Case.Status.RETIRED:
                continue
            task = self.new_task(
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
                task.work_key = SpecGaps().task_id(case.ref)
            yield task

    def finished_by(self, task: Task) -> str:
        return "attach_spec" if task.is_spec_work else "record_test_result"

    def details(self, task: Task) -> dict[str, Any]:
        return {**super().details(task), "purpose": "write_spec" if task.is_spec_work else "run"}

    def reassigned_among(self, tasks: Collection[Task]) -> set[int]:
        by_assignment = {task.assignment_id: task.pk for task in tasks}
        still_open = Assignment.objects.filter(OPEN_BUT_NOT_FOR_AGENTS, pk__in=by_assignment)
        return {by_assignment[pk] for pk in still_open.values_list("pk", flat=True)}

    def is_finished_for_good(self, task: Task) -> bool:
        return task.assignment is not None and task.assignment.result_id is not None

    def find_work(self, actor: Actor, ref: str) -> Assignment:
        return find(actor, Assignment, ref)
