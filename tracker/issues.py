"""Creating, changing and deleting issues. Callers hold the locks."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from operations import sql
from tracker import blockers, feed
from tracker.editing import save_changes
from tracker.locks import IssueLock
from tracker.models import Case, Change, Counter, Issue, Project, Result
from tracker.numbering import take_refs
from tracker.reconciling import prepare_to_delete, reconcile
from workspaces import log
from workspaces.actors import Actor

SEND_TO_REVIEW = """
    UPDATE tracker_issue SET status = 'in_review', updated_at = %(now)s WHERE id = %(issue)s
"""


def create(
    actor: Actor, project: Project, columns: dict[str, Any], blocked_by: list[Issue], now: datetime
) -> Issue:
    issue = Issue.objects.create(
        workspace=actor.workspace,
        project=project,
        ref=take_refs(project, Counter.Kind.ISSUE)[0],
        created_at=now,
        updated_at=now,
        **columns,
    )
    if blocked_by:
        blockers.replace(actor, issue, blocked_by)
    if issue.status == Issue.Status.IN_REVIEW:  # it needs a person, like one that moves there
        _log_status(actor, issue, None, issue.status, now)
    reconcile(actor, now, issues=[issue.pk])
    if issue.kind == Issue.Kind.BUG:
        feed.publish(actor, project, [feed.Entry(Change.Kind.NEW_BUG, issue.ref, issue.title)], now)
    return issue


def update(
    actor: Actor,
    issue: Issue,
    columns: dict[str, Any],
    now: datetime,
    blocked_by: list[Issue] | None = None,
) -> None:
    relinked = blockers.replace(actor, issue, blocked_by) if blocked_by is not None else set()
    old = save_changes(issue, columns | {"updated_at": now} if relinked else columns, now)
    if "status" in old:
        _log_status(actor, issue, old["status"], issue.status, now)
        if issue.status == Issue.Status.DONE:
            flag_cases_of_fixed_bugs([issue.pk])
    if old or relinked:
        reconcile(actor, now, issues=[issue.pk, *relinked])


def send_to_review(actor: Actor, issue: IssueLock, now: datetime) -> None:
    """For an open issue whose lease has just been completed. The caller reconciles."""
    sql.execute(SEND_TO_REVIEW, issue=issue.pk, now=now)
    _log_status(actor, issue, Issue.Status.OPEN, Issue.Status.IN_REVIEW, now)


def flag_cases_of_fixed_bugs(bug_ids: Collection[int]) -> None:
    linked = Result.objects.filter(bug__in=bug_ids).values("case")
    Case.objects.filter(pk__in=linked).update(reverify_cause=Case.Reverify.BUG_FIXED)


def delete(actor: Actor, issue: Issue, now: datetime) -> None:
    neighbours = set(blockers.neighbours_of([issue.pk]).values_list("pk", flat=True))
    blockers.check_may_unlink(actor, issue.blocking.values("issue"))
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
