"""One cause, one task: cases that fail with the same error share a row of the inbox."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Count, F, Max, Min, Q, QuerySet

from inbox import availability, ranking
from inbox.locking import locked
from inbox.models import NEW_WORK, Absence, Source, Task
from inbox.sources.base import project_absence
from operations.transactions import pass_gate
from tracker.feed import first_line
from tracker.models import Counter, Project, Result
from tracker.numbering import take_refs

MIN_CASES = 5


def regroup(project_id: int, signatures: Collection[str], now: datetime) -> list[Task]:
    """Form, grow, shrink or dissolve the groups for these errors. Returns those dissolved.

    Past the gate this waits for no row, since a row's holder may be waiting at the gate. Whoever
    holds a row that is skipped here either leases it or regroups in turn.
    """
    pass_gate("groups", project_id, alone=True)
    triage = Task.objects.filter(project=project_id, source=Source.FAILURE_TRIAGE, absence="")
    groups = list(locked(triage.filter(case=None), skip_locked=True))
    free = [group for group in groups if not group.is_leased(now)]
    strays = Task.objects.filter(group__in=free).exclude(signature=F("group__signature"))
    mixed = set(strays.values_list("group", flat=True))
    signatures = {*signatures, *(e for g in free if g.pk in mixed for e in _drop_strays(g))}
    loose = triage.filter(
        Q(group=None) | Q(group__in=free),
        availability.is_free(now, of=(availability.HELD, "snoozed", "parked")),
        case__isnull=False,
        pinned=False,
    )
    counts = loose.filter(signature__in=signatures).exclude(signature="").values_list("signature")
    common = {error for error, count in counts.annotate(Count("pk")) if count >= MIN_CASES}
    # A group that is kept back neither dissolves nor merges: either would requeue its cases.
    common |= {group.signature for group in free if group.is_kept_back(now)} & set(signatures)
    kept: dict[str, Task] = {}
    for group in sorted(free, key=lambda group: (not group.parked, not group.is_kept_back(now))):
        if group.signature in common and group.signature not in kept:
            kept[group.signature] = group
        elif group.signature in signatures and _release_members(group.members.all()):
            _finish(group, now)
    for error in sorted(common):
        group = kept.get(error) or _new_group(project_id, error, now)
        joining = locked(loose.filter(signature=error, group=None), skip_locked=True)
        # Read first: as a subquery, the rule of availability would be run for every stored task.
        Task.objects.filter(pk__in=list(joining.values_list("pk", flat=True))).update(group=group)
    touched = triage.filter(case=None, signature__in=signatures)
    left = list(locked(touched, skip_locked=True))
    for group in left:
        _summarise(group, now)
    return [group for group in (*free, *left) if group.absence]


def _drop_strays(group: Task) -> set[str]:
    """Free the members whose latest error is another one, and return those errors."""
    strays = group.members.exclude(signature=group.signature)
    errors = set(strays.values_list("signature", flat=True))
    if errors:
        _release_members(strays)
        errors.add(group.signature)
    return errors


def _release_members(members: QuerySet[Task]) -> bool:
    Task.objects.filter(pk__in=locked(members, skip_locked=True).values("pk")).update(group=None)
    return not members.exists()


def _new_group(project_id: int, signature: str, now: datetime) -> Task:
    project = Project.objects.get(pk=project_id)
    task_id = f"{Source.FAILURE_TRIAGE}:{take_refs(project, Counter.Kind.GROUP)[0]}"
    return Task.objects.create(
        workspace_id=project.workspace_id,
        task_id=task_id,
        work_key=task_id,
        source=Source.FAILURE_TRIAGE,
        project=project,
        project_key=project.key,
        project_absence=project_absence(project),
        signature=signature,
        since=now,
        source_updated_at=now,
    )


def _summarise(group: Task, now: datetime) -> None:
    """A group ranks as its weightiest and oldest member would."""
    by_priority = list(
        group.members.values("priority").annotate(
            cases=Count("pk"),
            traced=Count("pk", filter=Q(has_trace=True)),
            oldest=Min("since"),
            leaves=Max("leaves_at"),
            last=Max("last_failure_id"),
        )
    )
    if not by_priority:
        _finish(group, now)
        return
    group.count = sum(part["cases"] for part in by_priority)
    group.priority = max(
        (p["priority"] for p in by_priority), key=ranking.PRIORITY_POINTS.__getitem__
    )
    group.has_trace = any(part["traced"] for part in by_priority)
    group.since = group.source_updated_at = min(part["oldest"] for part in by_priority)
    group.leaves_at = max(part["leaves"] for part in by_priority)
    group.last_failure_id = max(part["last"] for part in by_priority)
    if not group.is_leased(now):
        failure = Result.objects.get(pk=group.last_failure_id)
        group.title = (
            f"{group.count} cases fail with: {first_line(failure.message or failure.trace)}"
        )
    ranking.rescore(group, now)
    group.save()


def _finish(group: Task, now: datetime) -> None:
    vars(group).update(NEW_WORK, absence=Absence.FINISHED)
    ranking.rescore(group, now)
    group.save()
