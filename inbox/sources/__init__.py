"""The sources of tasks, one module each."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from inbox.models import Task
from inbox.sources.assignments import Assignments
from inbox.sources.base import TaskSource
from inbox.sources.bugs import Bugs
from inbox.sources.failures import Failures
from inbox.sources.reviews import Merges, Reviews
from inbox.sources.spec_gaps import SpecGaps
from tracker.models import Case, Issue

SOURCES: dict[str, TaskSource[Any]] = {
    source.name: source
    for source in (Bugs(), Assignments(), SpecGaps(), Failures(), Reviews(), Merges())
}


def derive(model: type[Issue | Case], ids: Collection[int], now: datetime) -> list[Task]:
    """The tasks that these issues or cases make now, computed from scratch. Writes nothing."""
    work = model.objects.filter(pk__in=ids).defer("description" if model is Issue else "steps")
    by_id = {each.pk: each for each in work.prefetch_related("project")}
    sources = (source for source in SOURCES.values() if source.about is model)
    return [task for source in sources for task in source.derive(by_id, now)]
