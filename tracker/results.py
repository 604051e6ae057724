"""Storing and triaging test results. Callers hold the locks of their cases."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet

from operations.bulk import insert_rows
from operations.text import head_and_tail
from tracker import commit_order, feed, history, issues, verdicts
from tracker.branches import branch_name
from tracker.editing import Columns
from tracker.models import Case, Change, Issue, Project, Result
from tracker.reconciling import reconcile
from tracker.signatures import identify
from workspaces.actors import Actor

MAX_OUTPUT_BYTES = 64 * 1024
MAX_MESSAGE_BYTES = 8 * 1024


def verifies(result: Result, project: Project) -> bool:
    """Only a test that ran, on the default branch, says how its case stands."""
    return result.status in Result.RAN and result.branch in project.default_branches


def verifying(project: Project) -> QuerySet[Result]:
    """The project's results of which `verifies` is true."""
    return Result.objects.filter(
        case__project=project, status__in=Result.RAN, branch__in=project.default_branches
    )


def store(actor: Actor, project: Project, results: Sequence[Result], now: datetime) -> set[int]:
    """Save new results, each with its `case` set, and pass on all that follows from them.

    Returns the cases whose earlier failures they show to be fixed.
    """
    for result in results:
        result.actor, result.received_at = actor.name, now
        result.branch = branch_name(result.branch)
        _fit_output(result)
    for commit, branch in {(result.commit, result.branch) for result in results}:
        commit_order.note(project, [commit], branch)
    failures = [r for r in results if r.status == Result.Status.FAILED and not r.in_subtest]
    for failure in failures:
        failure.signature, failure.place = identify(failure.message, failure.trace)
    if failures:
        verdicts.judge(project, failures, now)
    fixed = verdicts.fix_earlier_failures(project, results, now)
    insert_rows(results)

    flagged = [result for result in results if result.case.needs_reverify]
    verified = {result.case_id for result in flagged if verifies(result, project)}
    history.set_column(actor, Case.objects.filter(pk__in=verified), "reverify_cause", "", now)

    bugs = {failure.bug_id for failure in failures if failure.bug_id}
    new = [failure for failure in failures if failure.triaged_at is None]
    reconcile(actor, now, cases=fixed.union(failure.case_id for failure in new), issues=bugs)
    entries = [
        feed.Entry(Change.Kind.NEW_FAILURE, failure.case.ref, _summary(failure)) for failure in new
    ]
    feed.publish(actor, project, entries, now)
    return fixed


def triage(
    actor: Actor, failures: QuerySet[Result], kind: str, bug: Issue | None, note: str, now: datetime
) -> int:
    """Settle these failures, and return how many there were. The caller locked the bug too."""
    cases = set(failures.values_list("case", flat=True))
    count = failures.update(failure_kind=kind, bug=bug, triage_note=note, triaged_at=now)
    reconcile(actor, now, cases=cases, issues=[bug.pk] if bug else ())
    return count


def file_bug(
    actor: Actor,
    project: Project,
    failures: QuerySet[Result],
    columns: Columns,
    now: datetime,
    session_id: str,
) -> Issue:
    """File a bug for the pool, as the cause of these failures."""
    pooled = {"kind": Issue.Kind.BUG, "any_agent": True}
    (bug,) = issues.create_many(actor, project, [columns | pooled], now, session_id=session_id)
    failures.update(bug=bug)
    reconcile(actor, now, issues=[bug.pk])
    return bug


def _fit_output(result: Result) -> None:
    message_limit = max(MAX_MESSAGE_BYTES, MAX_OUTPUT_BYTES - len(result.trace.encode()))
    result.message = head_and_tail(result.message, message_limit)
    result.trace = head_and_tail(result.trace, MAX_OUTPUT_BYTES - len(result.message.encode()))


def _summary(failure: Result) -> str:
    where = f" on {failure.branch}" if failure.branch else ""
    return f"{failure.case.title[:100]} failed{where}: {failure.message.strip()}".rstrip(": ")
