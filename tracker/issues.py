"""Creating, changing and deleting issues. Callers hold the locks.

The API, imports and GitHub all write through `create_many` and `update_many`. Among the
columns, `parent_id` and `duplicate_of_id` are links: setting one needs the links gate, and a lock
on the issue that it names. `tracker.links.Links` tells beforehand whether it would be refused.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime

from operations import sql
from tracker import feed, linking
from tracker.editing import Columns, insert_numbered, save_edits
from tracker.locks import IssueLock
from tracker.models import Case, Change, Counter, Issue, Project, Result
from tracker.reconciling import prepare_new_statuses, prepare_to_delete, reconcile
from tracker.search import indexing
from workspaces import log
from workspaces.actors import Actor

SEND_TO_REVIEW = """
    UPDATE tracker_issue SET status = 'in_review', updated_at = %(now)s WHERE id = %(issue)s
"""


def create_many(
    actor: Actor,
    project: Project,
    new: Sequence[Columns],
    now: datetime,
    *,
    blocked_by: Sequence[int] = (),
    imported: bool = False,
) -> list[Issue]:
    """An issue that is filed in review needs a person, but an `imported` one has asked already."""
    unlinked = dict.fromkeys(linking.LINK_COLUMNS)
    issues = insert_numbered(Issue, Counter.Kind.ISSUE, project, [c | unlinked for c in new], now)
    indexing.add(issues)
    linked = {
        issue: {name: columns.get(name) for name in unlinked} | {"updated_at": issue.updated_at}
        for issue, columns in zip(issues, new, strict=True)
        if blocked_by or any(map(columns.get, unlinked))
    }
    save_edits(linking.relink(actor, linked, dict.fromkeys(linked, blocked_by))[0], now)
    for issue in () if imported else issues:
        if issue.status == Issue.Status.IN_REVIEW:
            _log_status(actor, issue, None, issue.status, now)
    # Any other has no task, and bears on none.
    reconcile(actor, now, issues=[row.pk for row in issues if row.is_for_agents or row in linked])
    bugs = [issue for issue in issues if issue.kind == Issue.Kind.BUG and not issue.is_closed]
    entries = [feed.Entry(Change.Kind.NEW_BUG, bug.ref, bug.title) for bug in bugs]
    feed.publish(actor, project, entries, now)
    return issues


def update_many(
    actor: Actor,
    edits: Mapping[Issue, Columns],
    now: datetime,
    blocked_by: Mapping[Issue, Sequence[int]] | None = None,
) -> None:
    """`blocked_by` replaces the blockers of those among the edited issues that it has."""
    edits, relinked = linking.relink(actor, edits, blocked_by or {})
    dated = {
        row: {"updated_at": now} | edits[row] for row in blocked_by or () if row.pk in relinked
    }
    changed = save_edits({**edits, **dated}, now)
    indexing.refresh([issue for issue, old in changed.items() if old.keys() & indexing.SEARCHED])
    moved = [issue for issue, old in changed.items() if "status" in old]
    prepare_new_statuses(actor, moved, now)
    for issue in moved:
        _log_status(actor, issue, changed[issue]["status"], issue.status, now)
    if fixed := [issue for issue in moved if issue.status == Issue.Status.DONE]:
        failed_by_them = Result.objects.filter(bug__in=fixed).values("case")
        Case.objects.filter(pk__in=failed_by_them).update(reverify_cause=Case.Reverify.BUG_FIXED)
    if touched := {issue.pk for issue in changed} | relinked:
        reconcile(actor, now, issues=touched)


def create(
    actor: Actor, project: Project, columns: Columns, blocked_by: list[Issue], now: datetime
) -> Issue:
    ids = [blocker.pk for blocker in blocked_by]
    (issue,) = create_many(actor, project, [columns], now, blocked_by=ids)
    issue.project = project
    return issue


def update(
    actor: Actor,
    issue: Issue,
    columns: Columns,
    now: datetime,
    blocked_by: list[Issue] | None = None,
) -> None:
    links = None if blocked_by is None else {issue: [blocker.pk for blocker in blocked_by]}
    update_many(actor, {issue: columns}, now, links)


def send_to_review(actor: Actor, issue: IssueLock, now: datetime) -> None:
    """For an open issue whose lease has just been completed. The caller reconciles."""
    sql.execute(SEND_TO_REVIEW, issue=issue.pk, now=now)
    _log_status(actor, issue, Issue.Status.OPEN, Issue.Status.IN_REVIEW, now)


def delete(actor: Actor, issue: Issue, now: datetime) -> None:
    neighbours = set(linking.neighbours_of([issue.pk]).values_list("pk", flat=True))
    linking.check_may_unlink(actor, issue.blocking.values("issue"))
    linking.check_may_unlink(actor, [issue.parent_id, *issue.children.values_list("pk", flat=True)])
    cases = set(issue.failures.values_list("case", flat=True))
    prepare_to_delete(actor, issue, now)
    log.record(actor, "issue.deleted", issue.ref, now, title=issue.title)
    issue.delete()
    reconcile(actor, now, issues=neighbours, cases=cases)


def _log_status(
    actor: Actor, issue: Issue | IssueLock, old: str | None, new: str, now: datetime
) -> None:
    details = {"old": old, "new": new, "title": issue.title}
    log.record(actor, "issue.status_changed", issue.ref, now, **details)
