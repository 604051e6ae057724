"""`failure_triage:WEB-T7`: a case with recent failures that have no failure kind and no bug."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, QuerySet, Value

from inbox.models import Source, Task
from inbox.sources.base import TRACED, TaskSource
from tracker.models import Case, FailureKind, Project, Result
from tracker.models.cases import TRIAGE_WINDOW, awaiting_triage
from tracker.variants import variant_of

GROUP_CASES_SHOWN = 1_000


class Failures(TaskSource[Case]):
    name, about = Source.FAILURE_TRIAGE, Case

    def derive(self, work: dict[int, Case], now: datetime) -> Iterator[Task]:
        by_project: dict[Project, list[int]] = defaultdict(list)
        for case in work.values():
            by_project[case.project].append(case.pk)
        for project, ids in by_project.items():
            summaries = _summaries(awaiting_triage(project, now).filter(case__in=ids), Count("pk"))
            if settled := set(ids) - {summary["case"] for summary in summaries}:
                summaries += _summaries(_fixed_while_held(settled, now), Value(0))
            latest = Result.objects.filter(pk__in=[summary["last"] for summary in summaries])
            errors = {pk: error for pk, *error in latest.values_list("pk", "signature", "place")}
            for summary in summaries:
                case = work[summary["case"]]
                signature, place = errors.get(summary["last"], ("", ""))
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
                    signature=signature,
                    variant_of=variant_of(case.spec, place),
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
            return untriaged.filter(task.its_error, case__in=task.members.values("case"))
        return untriaged.filter(case=task.case_id)

    def is_finished_for_good(self, task: Task) -> bool:
        return True


def _summaries(failures: QuerySet[Result], count: Count | Value) -> list[dict[str, Any]]:
    return list(
        failures.values("case").annotate(
            count=count,
            traced=TRACED,
            oldest=Min("received_at"),
            newest=Max("received_at"),
            last=Max("pk"),
        )
    )


def _fixed_while_held(cases: set[int], now: datetime) -> QuerySet[Result]:
    """A pass takes no task from its holder. `inbox.groups` finishes it when the lease has ended."""
    held = Task.objects.filter(
        case__in=cases, source=Source.FAILURE_TRIAGE, absence="", held_until__isnull=False
    )
    return Result.objects.filter(
        pk__in=held.values("last_failure_id"),
        failure_kind=FailureKind.FIXED,
        received_at__gt=now - TRIAGE_WINDOW,
    )
