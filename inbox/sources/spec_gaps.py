"""`spec_gap:WEB-T7`: an accepted, automated case that has no spec."""

from collections.abc import Iterator
from datetime import datetime

from inbox.models import Absence, Source, Task
from inbox.sources.base import TaskSource
from tracker.models import Assignment, Case


class SpecGaps(TaskSource[Case]):
    name, about = Source.SPEC_GAP, Case

    def derive(self, work: dict[int, Case], now: datetime) -> Iterator[Task]:
        gaps = [case for case in work.values() if case.lacks_spec]
        asked_for = Assignment.objects.filter(
            case__in=gaps, status=Assignment.Status.OPEN, purpose=Assignment.Purpose.WRITE_SPEC
        )
        stood_in = set(asked_for.values_list("case", flat=True))
        for case in gaps:
            absence = Absence.STOOD_IN if case.pk in stood_in else ""
            yield self.new_task(case.ref, case, now, case=case, absence=absence)

    def finished_by(self, task: Task) -> str:
        return "attach_spec"
