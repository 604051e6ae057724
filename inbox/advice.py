"""What to test next: the cases and features that most need attention, with reasons."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise

from django.db.models import Count, F, Q, Window
from django.db.models.functions import RowNumber

from inbox.ranking import PRIORITY_POINTS
from tracker.models import Case, Feature, Issue, Project, Result
from tracker.results import verifying

KINDS = ("needs_reverify", "rising_defects", "flaky", "uncovered")
WEEK = timedelta(days=7)
MIN_RISING_BUGS = 2
RESULTS_LOOKED_AT = 10
MIN_FLIPS = 2
FLAKY_RESTS_FOR = timedelta(hours=24)


@dataclass
class Advice:
    kind: str
    subject: Case | Feature
    priority: str
    reasons: list[tuple[str, str]] = field(default_factory=list)


def advise(project: Project, now: datetime, limit: int) -> list[Advice]:
    """Ranked by kind, then priority. A subject appears once, with every reason that it has."""
    found: dict[Case | Feature, Advice] = {}
    findings = (
        _reverify(project),
        _rising(project, now),
        _flaky(project, now),
        _uncovered(project),
    )
    for kind, of_kind in zip(KINDS, findings, strict=True):
        for subject, priority, reason in of_kind:
            found.setdefault(subject, Advice(kind, subject, priority)).reasons.append(
                (kind, reason)
            )
    return sorted(found.values(), key=_order)[:limit]


Finding = tuple[Case | Feature, str, str]


def _order(advice: Advice) -> tuple[int, int, int]:
    return KINDS.index(advice.kind), -PRIORITY_POINTS[advice.priority], advice.subject.pk


def _reverify(project: Project) -> Iterator[Finding]:
    cases = project.cases.exclude(status=Case.Status.RETIRED).exclude(reverify_cause="")
    for case in cases.defer("steps"):
        yield case, case.priority, case.get_reverify_cause_display()


def _rising(project: Project, now: datetime) -> Iterator[Finding]:
    bugs = project.issues.filter(
        kind=Issue.Kind.BUG, feature__isnull=False, created_at__gt=now - 2 * WEEK
    )
    counts = bugs.values_list("feature", "priority").annotate(
        recent=Count("pk", filter=Q(created_at__gt=now - WEEK)), all=Count("pk")
    )
    this_week: dict[int, list[str]] = defaultdict(list)
    week_before: dict[int, int] = defaultdict(int)
    for feature_id, priority, recent, both_weeks in counts:
        this_week[feature_id] += [priority] * recent
        week_before[feature_id] += both_weeks - recent
    for feature in project.features.filter(pk__in=this_week):
        priorities, before = this_week[feature.pk], week_before[feature.pk]
        if len(priorities) >= MIN_RISING_BUGS and len(priorities) > before:
            reason = f"{len(priorities)} bugs in the last 7 days, and {before} in the 7 before"
            yield feature, max(priorities, key=PRIORITY_POINTS.__getitem__), reason


def _flaky(project: Project, now: datetime) -> Iterator[Finding]:
    results = verifying(project)
    suspects = (
        project.cases.exclude(status=Case.Status.RETIRED)
        .filter(
            pk__in=results.filter(Q(status=Result.Status.FAILED) | Q(flaky=True)).values("case")
        )
        .exclude(pk__in=results.filter(received_at__gt=now - FLAKY_RESTS_FOR).values("case"))
    )
    latest = (
        results.filter(case__in=suspects)
        .annotate(age=Window(RowNumber(), partition_by=F("case"), order_by=F("pk").desc()))
        .filter(age__lte=RESULTS_LOOKED_AT)
    )
    runs: dict[int, list[str]] = defaultdict(list)
    retried = set()
    first_at: dict[tuple[int, str], str] = {}
    undecided = set()
    columns = ("case", "status", "flaky", "commit")
    for case_id, status, flaky, commit in latest.order_by("pk").values_list(*columns):
        runs[case_id].append(status)
        if commit and first_at.setdefault((case_id, commit), status) != status:
            undecided.add(case_id)
        if flaky:
            retried.add(case_id)
    for case in suspects.defer("steps"):
        flips = sum(before != after for before, after in pairwise(runs[case.pk]))
        if flips >= MIN_FLIPS:
            yield case, case.priority, f"{flips} pass/fail flips in its last 10 results"
        if case.pk in retried:
            yield case, case.priority, "It passed only on a retry"
        if case.pk in undecided:
            yield case, case.priority, "It both passed and failed at one commit"


def _uncovered(project: Project) -> Iterator[Finding]:
    for feature in project.features.exclude(cases__status=Case.Status.ACCEPTED):
        yield feature, "", "It has no accepted case"
