"""Numbers and refs. None is ever given out twice."""

from django.db.models import F, QuerySet

from tracker.models import Counter, Project

LETTERS: dict[str, str] = {
    Counter.Kind.ISSUE: "",
    Counter.Kind.CASE: "T",
    Counter.Kind.ASSIGNMENT: "A",
    Counter.Kind.GROUP: "G",
}


def counter(project: Project, kind: str) -> QuerySet[Counter]:
    return Counter.objects.filter(
        workspace_id=project.workspace_id, project_key=project.key, kind=kind
    )


def take_numbers(project: Project, kind: str, count: int = 1) -> range:
    """The counter stays locked until the commit, so numbers become visible in order."""
    counter(project, kind).update(value=F("value") + count)
    last = counter(project, kind).values_list("value", flat=True).get()
    return range(last - count + 1, last + 1)


def take_refs(project: Project, kind: str, count: int = 1) -> list[str]:
    numbers = take_numbers(project, kind, count)
    return [f"{project.key}-{LETTERS[kind]}{number}" for number in numbers]
