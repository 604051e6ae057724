"""`failure_triage:WEB-T7`: a case with recent failures that have no failure kind and no bug."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, QuerySet

from inbox.models import Source, Task
from inbox.sources.base import TRACED, TaskSource
from tracker.models import Case, Project, Result
from tracker.models.cases import TRIAGE_WINDOW, awaiting_triage

GROUP_CASES_SHOWN = 1_000


class Failures(TaskSource[Case]):
    name, about = Source.FAILURE_TRIAGE, Case

    def derive(self, work: dict[int, Case], now: datetime) -> Iterator[Task]:
        by_project: dict[Project, list[int]] = defaultdict(list)
        for case in work.values():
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
                case = work[summary["case"]]
                yield self.new_task(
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

    def finished_by(self, task: Task) -> str:
        return "triage_failure"

    def details(self, task: Task) -> dict[str, Any]:
        if not task.is_group:
            return super().details(task)
        members = task.members.order_by("case").values_list("case__ref", flat=True)
        return {"cases": list(members[:GROUP_CASES_SHOWN])}

    def failures(self, task: Task, now: datetime) -> QuerySet[Result]:
        untriaged = awaiting_triage(task.project, now)
        if task.is_group:
            return untriaged.filter(case__in=task.members.values("case"), signature=task.signature)
        return untriaged.filter(case=task.case_id)

    def is_finished_for_good(self, task: Task) -> bool:
        return True
