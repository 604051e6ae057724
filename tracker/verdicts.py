"""The verdicts that nobody has to give: `fixed` after a pass, and an earlier one for a repeat."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, Lower, NullIf

from tracker.commit_order import CommitOrder
from tracker.locks import lock_issues
from tracker.models import FailureKind, Issue, Project, Result
from tracker.models.cases import UNTRIAGED

KIND_INHERITED_FOR = timedelta(days=7)


class Verdict(NamedTuple):
    failed_at: str
    """The commit of the failure which it was given for."""
    bug_id: int | None
    failure_kind: str
    triaged_at: datetime


ErrorOfCase = tuple[int, str, str]


def fix_earlier_failures(project: Project, results: Sequence[Result], now: datetime) -> set[int]:
    """Settle what these results show to be fixed, and return the cases that had any."""
    passed: dict[str, list[int]] = defaultdict(list)
    for result in results:
        is_clean_pass = result.status == Result.Status.PASSED and not result.flaky
        if is_clean_pass and result.commit and result.branch in project.default_branches:
            passed[result.commit].append(result.case_id)
    cases: set[int] = set()
    for commit, case_ids in passed.items():
        # Usually none has any, and this one cheap look is all.
        failing = set(
            Result.objects.filter(UNTRIAGED, case__in=case_ids).values_list("case", flat=True)
        )
        if not failing:
            continue
        waiting = _on_default_branch(project).filter(UNTRIAGED, case__in=failing)
        failed_at = set(waiting.values_list("failed_at", flat=True).distinct())
        order = CommitOrder(project, [commit, *failed_at])
        fixed = waiting.filter(failed_at__in=[at for at in failed_at if order.is_later(commit, at)])
        cases.update(fixed.values_list("case", flat=True))
        fixed.update(**_fixed(commit, now))
    return cases


def judge(project: Project, failures: Sequence[Result], now: datetime) -> None:
    """Give these unsaved failures the verdicts that follow from what is stored.

    One from before a pass is fixed already. A known error keeps its verdict, unless the case has
    passed since or its bug was closed: then it is news again.
    """
    verdicts = _standing_verdicts(project, failures, now)
    commits = {f.commit for f in failures} | {verdict.failed_at for verdict in verdicts.values()}
    passes = _passes_after(project, commits, {failure.case_id for failure in failures})
    order = CommitOrder(project, commits.union(*passes.values()) if passes else ())

    def pass_after(case_id: int, commit: str) -> str:
        return next((at for at in passes.get(case_id, ()) if order.is_later(at, commit)), "")

    for failure in failures:
        verdict = verdicts.get((failure.case_id, failure.signature, failure.place))
        is_on_default = failure.branch in project.default_branches
        if is_on_default and (commit := pass_after(failure.case_id, failure.commit)):
            vars(failure).update(_fixed(commit, now))
        elif verdict and not pass_after(failure.case_id, verdict.failed_at):
            _, failure.bug_id, failure.failure_kind, failure.triaged_at = verdict


def _on_default_branch(project: Project) -> QuerySet[Any]:
    """A failure that names no commit is no later than the next one at which its case ran."""
    results = Result.objects.filter(branch__in=project.default_branches)
    since = results.filter(case=OuterRef("case"), pk__gt=OuterRef("pk")).exclude(commit="")
    next_commit = Subquery(since.order_by("pk").values("commit")[:1])
    return results.annotate(failed_at=Coalesce(NullIf("commit", Value("")), next_commit, Value("")))


def _fixed(commit: str, now: datetime) -> dict[str, object]:
    note = f"It passed at {commit[:12]}."
    return {"failure_kind": FailureKind.FIXED.value, "triage_note": note, "triaged_at": now}


def _standing_verdicts(
    project: Project, failures: Sequence[Result], now: datetime
) -> dict[ErrorOfCase, Verdict]:
    known = [failure for failure in failures if failure.signature]
    # A product bug is known by its issue alone: without one, nobody is going to fix it.
    inheritable = ~Q(failure_kind__in=("", FailureKind.FIXED, FailureKind.PRODUCT_BUG))
    still_holds = Q(bug__status__in=Issue.UNFINISHED) | (
        Q(inheritable, bug=None, triaged_at__gt=now - KIND_INHERITED_FOR)
    )
    # Triage settles other branches' failures along with those that it looked at.
    earlier = _on_default_branch(project).filter(
        still_holds,
        status=Result.Status.FAILED,
        # Only what somebody judged. A failure that inherited has the time of an earlier triage.
        triaged_at__gte=F("received_at"),
        case__in={failure.case_id for failure in known},
        signature__in={failure.signature for failure in known},
    )
    # Before the verdicts are read, so that no bug closes between that and the commit.
    lock_issues(set(earlier.exclude(bug=None).values_list("bug", flat=True).distinct()))
    rows = earlier.order_by("triaged_at", "pk").values_list(
        "case", "signature", "place", *Verdict._fields
    )
    return {row[:3]: Verdict(*row[3:]) for row in rows}


def _passes_after(
    project: Project, commits: Collection[str], cases: Collection[int]
) -> dict[int, list[str]]:
    """By case, the commits at which it passed that may be later than one of these."""
    later = CommitOrder(project, commits).perhaps_later()
    passes = defaultdict(list)
    if later.exists():
        found = Result.objects.alias(sha=Lower("commit")).filter(
            case__in=cases,
            status=Result.Status.PASSED,
            flaky=False,
            branch__in=project.default_branches,
            sha__in=later.values("sha"),
        )
        for case_id, commit in found.values_list("case", "commit").distinct():
            passes[case_id].append(commit)
    return passes
