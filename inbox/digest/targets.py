"""Holds outlive their work, so a list of them must know which targets still have a page."""

from collections.abc import Collection

from django.db.models import Q

from inbox.models import Source, Task
from tracker.models import Case, Issue
from workspaces.models import Workspace


def deleted_among(workspace: Workspace, targets: Collection[str]) -> set[str]:
    """Of these task ids, refs and project keys, the ones that name nothing now."""
    if not targets:
        return set()
    names = {target: target.removeprefix(f"{Source.BUG}:") for target in targets}
    asked, ours = set(names.values()), Q(workspace=workspace)
    found = (
        Task.objects.filter(ours, task_id__in=asked)
        .order_by()
        .values_list("task_id")
        .union(
            Issue.objects.filter(ours, ref__in=asked).values_list("ref"),
            Case.objects.filter(ours, ref__in=asked).values_list("ref"),
            workspace.projects.filter(key__in=asked).values_list("key"),
            all=True,
        )
    )
    present = {name for (name,) in found}
    return {target for target, name in names.items() if name not in present}
