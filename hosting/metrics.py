"""Prometheus metrics: this server's requests, and the state of the work in the database."""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, time
from typing import SupportsFloat

from django.db.models import Aggregate, Count, F, Min, QuerySet, Sum
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from claims.models import Claim, Sweep
from holds.costs.budgets import spent_today
from holds.costs.models import Overrun, day_of
from holds.footprints.models import Footprint, Level, Overlap
from holds.models import Hold
from inbox import pool
from inbox.models import ON_REQUEST, Task
from intake.models import GitHubSync, GitHubWrite, PullRequest
from leases.models import Lease
from runners.models import Runner
from tracker.comments import open_questions
from tracker.models import Issue, LandingAlert, Project
from workspaces.models import Workspace

OF_PROJECT = "project__workspace"

_of_this_process = CollectorRegistry()
REQUESTS = Counter(
    "dibs_requests",
    "HTTP requests answered. `code` is the refusal, if there was one.",
    ["surface", "operation", "status", "code"],
    registry=_of_this_process,
)
SECONDS = Histogram(
    "dibs_request_seconds",
    "Time to answer, with any wait for work.",
    ["surface", "operation"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=_of_this_process,
)


class Work(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        free = pool.free_at(now).exclude(source__in=ON_REQUEST)
        parked = Task.objects.filter(parked_at__isnull=False, absence="").exclude(parked="")
        yield _by_workspace("dibs_tasks_free", "Tasks that can be leased.", free)
        yield _by_workspace("dibs_tasks_parked", "Tasks that wait for a person.", parked)
        yield _by_workspace("dibs_leases_live", "Leases in force.", Lease.objects.in_force(now))
        yield _by_workspace("dibs_claims_live", "Claims in force.", Claim.objects.in_force(now))
        yield from _reviews_and_threads(now)
        yield from _attempts(now)
        yield from _github()
        deadlines = (
            Lease.objects.filter(ended_at=None).aggregate(first=Min("expires_at")),
            Task.objects.filter(rescore_at__isnull=False).aggregate(first=Min("rescore_at")),
        )
        oldest = min(now, *(deadline["first"] or now for deadline in deadlines))
        yield GaugeMetricFamily(
            "dibs_upkeep_lag_seconds",
            "How long the oldest expiry or rescoring has waited for the worker.",
            (now - oldest).total_seconds(),
        )
        sweep = Sweep.objects.first()
        yield GaugeMetricFamily(
            "dibs_last_sweep_timestamp_seconds",
            "When the hourly sweep last ran; 0 if never.",
            sweep.ran_at.timestamp() if sweep else 0,
        )


def exposition() -> bytes:
    registry = CollectorRegistry()
    # `dibs serve` sets this for several workers, which then keep their counts in files there.
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(_of_this_process)
    registry.register(Work())
    return generate_latest(registry)


def _reviews_and_threads(now: datetime) -> Iterator[Metric]:
    in_review = Issue.objects.filter(status=Issue.Status.IN_REVIEW)
    waiting, approved = in_review.filter(approved_at=None), in_review.exclude(approved_at=None)
    yield _by_workspace("dibs_issues_to_review", "In review, and not approved.", waiting)
    yield _by_workspace("dibs_issues_to_land", "Approved, and not landed.", approved)
    landed = Issue.objects.filter(merged_at__gte=datetime.combine(day_of(now), time.min, UTC))
    yield _by_workspace("dibs_issues_landed_today", "Since midnight, UTC.", landed)
    alerts = LandingAlert.objects.all()
    yield _by_workspace("dibs_landing_alerts", "Trouble in the merge queue.", alerts, OF_PROJECT)
    asked = {each.pk: open_questions(each).count() for each in Workspace.objects.all()}
    yield _gauge("dibs_questions_open", "Questions that wait for an answer.", asked)


def _attempts(now: datetime) -> Iterator[Metric]:
    holds = Hold.objects.in_force(now)
    yield _by_workspace("dibs_messages_unheard", "Of holds in force.", holds, of=Sum("unheard"))
    logged = Sum(F("chunks__stop") - F("chunks__start"))
    yield _by_workspace("dibs_log_characters_live", "Kept for holds in force.", holds, of=logged)
    footprints = Footprint.objects.filter(is_watched=True)
    yield _by_workspace("dibs_footprints_watched", "Compared with each new one.", footprints)
    clashes = Overlap.objects.current(now).filter(clashed_at__isnull=False, level=Level.SAME_LINES)
    once = clashes.filter(footprint__lt=F("other"))
    yield _by_workspace("dibs_overlaps_same_lines", "Files where git would conflict.", once)
    runners = Runner.objects.alive(now)
    yield _by_workspace("dibs_runners_alive", "Runners and landers that report.", runners)
    yield _by_workspace(
        "dibs_runners_stuck", "Those that keep failing.", runners.filter(stuck=True)
    )
    spent = {each.pk: spent_today(each, now) for each in Workspace.objects.all()}
    dollars = {pk: each.cost_usd for pk, each in spent.items()}
    yield _gauge("dibs_spent_today_dollars", "Since midnight, UTC.", dollars)
    tokens = {pk: each.tokens for pk, each in spent.items()}
    yield _gauge("dibs_spent_today_tokens", "Since midnight, UTC.", tokens)
    overruns = Overrun.objects.filter(until__gt=now)
    yield _by_workspace("dibs_budgets_spent", "Budgets that stop new work.", overruns)


def _github() -> Iterator[Metric]:
    via = f"connection__{OF_PROJECT}"
    syncs = GitHubSync.objects.filter(connection__project__status=Project.Status.ACTIVE)
    failing, stuck = syncs.exclude(problem=""), syncs.filter(needs_a_person=True)
    yield _by_workspace("dibs_github_syncs_failing", "The last run met a problem.", failing, via)
    yield _by_workspace("dibs_github_syncs_stuck", "Those that need a person.", stuck, via)
    refused = GitHubWrite.objects.filter(is_settled=False).exclude(refused={})
    yield _by_workspace("dibs_github_writes_refused", "Issues with a refused write.", refused, via)
    pulls = PullRequest.objects.filter(state=PullRequest.State.OPEN)
    yield _by_workspace("dibs_github_pulls_open", "Open pull requests.", pulls, via)


def _by_workspace(
    name: str, description: str, rows: QuerySet, via: str = "workspace", of: Aggregate | None = None
) -> Metric:
    totals = rows.order_by().values_list(via).annotate(total=of or Count("pk"))
    return _gauge(name, description, dict(totals))


def _gauge(name: str, description: str, by_workspace: Mapping[int, SupportsFloat | None]) -> Metric:
    gauge = GaugeMetricFamily(name, description, labels=["workspace"])
    for pk, slug in Workspace.objects.values_list("pk", "slug"):
        gauge.add_metric([slug], float(by_workspace.get(pk) or 0))
    return gauge
