"""Prometheus metrics: this server's requests, and the state of the work in the database."""

import os
from collections.abc import Iterator

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from claims.models import Claim, Sweep
from inbox import pool
from inbox.models import ON_REQUEST, Task
from leases.models import Lease
from workspaces.models import Workspace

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


def _by_workspace(name: str, description: str, rows: QuerySet) -> Metric:
    counts = dict(rows.order_by().values_list("workspace").annotate(Count("pk")))
    gauge = GaugeMetricFamily(name, description, labels=["workspace"])
    for pk, slug in Workspace.objects.values_list("pk", "slug"):
        gauge.add_metric([slug], counts.get(pk, 0))
    return gauge
