"""Inbox read and claim-next over HTTP, in a small pool and a large one, on both databases."""

import argparse
import sys
import time
from functools import partial
from urllib.parse import urlencode

from benchmarks.harness import (
    DATABASES,
    NewDatabase,
    SmallAndLarge,
    on_each_database,
)
from benchmarks.http_load import Caller, filled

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


def compare(large: int, name: str, url: NewDatabase) -> bool:
    with filled(SMALL, url()) as small_pool, filled(large, url()) as large_pool:
        callers = []
        for installation, keys in (small_pool, large_pool):
            installation.serve()
            callers.append(Caller(installation.port, keys[0]))
        times = SmallAndLarge()
        for _ in range(ROUNDS):
            for label, filters in FILTERS.items():
                for size, caller in enumerate(callers):
                    started = time.perf_counter()
                    caller.call("GET", f"/api/v1/inbox?{urlencode(filters)}")
                    read = time.perf_counter()
                    lease = caller.claim_next(label, **filters)
                    times.add(f"claim-next, {label}", size, time.perf_counter() - read)
                    times.add(f"inbox read, {label}", size, read - started)
                    caller.update(lease, "release")
    return times.report(f"{name}: {SMALL:,} and {large:,} tasks", MOST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--only", choices=DATABASES)
    options = parser.parse_args()
    return on_each_database(partial(compare, options.tasks), options.only)


if __name__ == "__main__":
    sys.exit(main())
