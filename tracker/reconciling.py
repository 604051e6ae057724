"""What follows from a change to the tracked work, in order.

Every write ends here, inside its transaction and under its locks, so a refusal undoes it whole.
This is where the tracker calls the apps above it.
"""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from claims import closing
from holds.footprints import endings as footprints
from holds.who_may_end import check_may_delete
from inbox.sync import Sync
from leases import endings, supervision
from leases.review import new_commits
from operations.bulk import chunks
from tracker.models import Block, Case, Issue, Project
from workspaces.actors import Actor


def reconcile(
    actor: Actor,
    now: datetime,
    *,
    projects: Collection[int] = (),
    issues: Collection[int] = (),
    cases: Collection[int] = (),
    deleting: bool = False,
) -> None:
    """These have changed, or with `deleting` are about to go."""
    # 1. Claims on closed work end. First, because a task shows whether its issue is claimed.
    freed = closing.end_claims_on_closed_work(actor, now, projects, issues, deleting=deleting)

    # 2. The tasks are derived again, with those of the issues linked to these.
    sync = Sync(actor, now, deleting)
    sync.projects(projects)
    sync.work(Issue, issues if deleting else _with_neighbours({*issues, *freed}))
    sync.work(Case, cases)

    # 3. Leases whose tasks have gone are withdrawn.
    endings.follow_tasks(actor, sync.leased, now)

    # 4. Failures regroup. Last, because a leased case stays out of its group.
    for project_id, errors in sync.errors.items():
        endings.regroup_errors(actor, project_id, errors, now)


def prepare_new_statuses(actor: Actor, moved: Collection[Issue], now: datetime) -> None:
    supervision.require_no_check_awaited(actor, moved, now)


def prepare_new_commits(actor: Actor, in_review: Collection[Issue], now: datetime) -> None:
    new_commits.start_afresh(actor, in_review, now)


def follow_footprints_setting(project: Project) -> None:
    if project.footprints:
        footprints.turned_on(project)


def follow_with_footprints(
    moved: Collection[Issue], landed: Collection[Issue], now: datetime
) -> None:
    in_review = [issue for issue in moved if issue.status == Issue.Status.IN_REVIEW]
    footprints.issues_back_in_review(in_review, now)
    footprints.issues_landed(landed, now)


def prepare_to_delete(actor: Actor, work: Issue | Case, now: datetime) -> None:
    issues, cases = ([work.pk], []) if isinstance(work, Issue) else ([], [work.pk])
    reconcile(actor, now, issues=issues, cases=cases, deleting=True)
    check_may_delete(actor, work)


def _with_neighbours(ids: set[int]) -> set[int]:
    """An issue bears on its blockers and its parent, and on all beneath it or what it blocks."""
    awaited: set[int] = set()
    waiting = set(ids)
    for chunk in chunks(ids):
        blocks = Block.objects.filter(Q(issue__in=chunk) | Q(blocker__in=chunk))
        for issue, blocker in blocks.values_list("issue", "blocker"):
            waiting.add(issue)
            awaited.add(blocker)
        children = Issue.objects.filter(pk__in=chunk, parent__isnull=False)
        awaited.update(pk for (pk,) in children.values_list("parent") if pk)
    level = waiting
    while level := _children_of(level) - waiting:
        waiting |= level
    return awaited | waiting


def _children_of(ids: set[int]) -> set[int]:
    found = (Issue.objects.filter(parent__in=chunk).values_list("pk") for chunk in chunks(ids))
    return {pk for rows in found for (pk,) in rows}
