"""Inbox read and claim-next over HTTP, in a small pool and a large one, on both databases."""

import argparse
import sys
import time
from collections import defaultdict
from statistics import median
from urllib.parse import urlencode

from benchmarks.http_load import Caller, filled, verdict
from tests.support import services

SMALL = 1_000
ROUNDS = 40
MOST = 1.5
FILTERS = {
    "all": {},
    "project": {"project": "WEB"},
    "rare source": {"source": "spec_gap"},
    "common label": {"label": "ui"},
    "rare label": {"label": "rare"},
}


def compare(name: str, large: int, postgres: services.Postgres | None) -> bool:
    def url() -> str:
        return services.new_database(postgres.url) if postgres else ""

    with filled(SMALL, url()) as small_pool, filled(large, url()) as large_pool:
        callers = []
        for installation, keys in (small_pool, large_pool):
            installation.serve()
            callers.append(Caller(installation.port, keys[0]))
        seconds: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
        for _ in range(ROUNDS):
            for label, filters in FILTERS.items():
                for size, caller in enumerate(callers):
                    started = time.perf_counter()
                    caller.call("GET", f"/api/v1/inbox?{urlencode(filters)}")
                    read = time.perf_counter()
                    lease = caller.claim_next(label, **filters)
                    seconds[f"claim-next, {label}"][size].append(time.perf_counter() - read)
                    seconds[f"inbox read, {label}"][size].append(read - started)
                    caller.update(lease, "release")
    print(f"\n{name}: median ms at {SMALL:,} and {large:,} tasks; at most {MOST} times")
    ratios = []
    for measure, (few, many) in sorted(seconds.items()):
        ratios.append(median(many) / median(few))
        figures = f"{median(few) * 1000:7.2f}{median(many) * 1000:8.2f}{ratios[-1]:7.2f}x"
        print(f"  {measure:26}{figures}  {verdict(ratios[-1] <= MOST)}")
    return max(ratios) <= MOST


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--only", choices=["sqlite", "postgresql"])
    options = parser.parse_args()
    met = options.only == "postgresql" or compare("SQLite", options.tasks, None)
    if options.only != "sqlite" and services.postgres_folder():
        postgres = services.Postgres(durable=True)
        try:
            met &= compare("PostgreSQL", options.tasks, postgres)
        finally:
            postgres.remove()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
