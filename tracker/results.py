"""Storing and triaging test results. Callers hold the locks of their cases."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from operations.bulk import insert_rows
from operations.text import head_and_tail
from tracker import feed
from tracker.branches import branch_name
from tracker.locks import lock_issues
from tracker.models import Case, Change, Issue, Project, Result
from tracker.reconciling import reconcile
from tracker.signatures import signature
from workspaces.actors import Actor

KIND_INHERITED_FOR = timedelta(days=7)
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


def store(actor: Actor, project: Project, results: Sequence[Result], now: datetime) -> None:
    """Save new results, each with its `case` set, and pass on all that follows from them."""
    for result in results:
        result.actor, result.received_at = actor.name, now
        result.branch = branch_name(result.branch)
        _fit_output(result)
    failures = [result for result in results if result.status == Result.Status.FAILED]
    for failure in failures:
        failure.signature = signature(failure.message, failure.trace)
    _inherit_triage(project, failures, now)
    insert_rows(results)

    flagged = [result for result in results if result.case.needs_reverify]
    verified = {result.case_id for result in flagged if verifies(result, project)}
    Case.objects.filter(pk__in=verified).update(reverify_cause="")

    bugs = {failure.bug_id for failure in failures if failure.bug_id}
    new = [failure for failure in failures if failure.triaged_at is None]
    reconcile(actor, now, cases={failure.case_id for failure in new}, issues=bugs)
    entries = [
        feed.Entry(Change.Kind.NEW_FAILURE, failure.case.ref, _summary(failure)) for failure in new
    ]
    feed.publish(actor, project, entries, now)


def triage(
    actor: Actor, failures: QuerySet[Result], kind: str, bug: Issue | None, note: str, now: datetime
) -> int:
    """Settle these failures, and return how many there were. The caller locked the bug too."""
    cases = set(failures.values_list("case", flat=True))
    count = failures.update(failure_kind=kind, bug=bug, triage_note=note, triaged_at=now)
    reconcile(actor, now, cases=cases, issues=[bug.pk] if bug else ())
    return count


def _fit_output(result: Result) -> None:
    message_limit = max(MAX_MESSAGE_BYTES, MAX_OUTPUT_BYTES - len(result.trace.encode()))
    result.message = head_and_tail(result.message, message_limit)
    result.trace = head_and_tail(result.trace, MAX_OUTPUT_BYTES - len(result.message.encode()))


def _inherit_triage(project: Project, failures: list[Result], now: datetime) -> None:
    """A known error keeps its verdict; but one that outlives its bug's fix is news again."""
    known = [failure for failure in failures if failure.signature]
    still_holds = Q(bug__status__in=Issue.UNFINISHED) | (
        Q(bug=None, triaged_at__gt=now - KIND_INHERITED_FOR) & ~Q(failure_kind="")
    )
    earlier = Result.objects.filter(
        still_holds,
        # Triage settles other branches' failures along with those that it looked at.
        branch__in=project.default_branches,
        case__in={failure.case_id for failure in known},
        signature__in={failure.signature for failure in known},
    )
    # Before the verdicts are read, so that no bug closes between that and the commit.
    lock_issues(set(earlier.exclude(bug=None).values_list("bug", flat=True).distinct()))
    columns = ("case", "signature", "bug", "failure_kind", "triaged_at")
    rows = earlier.order_by("triaged_at").values_list(*columns).distinct()
    verdicts = {(case, error): verdict for case, error, *verdict in rows}
    for failure in known:
        if verdict := verdicts.get((failure.case_id, failure.signature)):
            failure.bug_id, failure.failure_kind, failure.triaged_at = verdict


def _summary(failure: Result) -> str:
    where = f" on {failure.branch}" if failure.branch else ""
    return f"{failure.case.title[:100]} failed{where}: {failure.message.strip()}".rstrip(": ")
