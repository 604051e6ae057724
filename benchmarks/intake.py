"""Large imports and reports: time, memory, and what they cost the agents working meanwhile.

Each file goes over HTTP to a fresh `dibs serve` (on Linux), while an agent claims and releases
tasks in the same project. The rows that it wrote are then written again by a bare `bulk_create`.
"""

import argparse
import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import (
    DATABASES,
    NewDatabase,
    on_each_database,
    peak_megabytes,
)
from tests.support.installation import Installation

MOST_GROWTH, MOST_MEGABYTES, MOST_OVERHEAD, LONGEST_WAIT = 12, 500, 2, 1
SMALL_RUNS_EACH_SIDE = 2
FLOOR = Path(__file__).with_name("bare_bulk_create.py")


def issues(count: int) -> bytes:
    """GitHub's JSON, with two labels and a 400-character body each. Two in three are open."""
    records = (
        {
            "number": n,
            "html_url": f"https://github.com/acme/shop/issues/{n}",
            "title": f"The checkout fails for order {n}",
            "body": "Open the cart, press Pay, and wait a bit. " * 10,
            "state": "open" if n % 3 else "closed",
            "labels": [{"name": f"P{n % 4}"}, {"name": "bug" if n % 2 else "enhancement"}],
            "created_at": "2025-01-02T03:04:05Z",
            "updated_at": f"2025-02-{n % 28 + 1:02}T03:04:05Z",
        }
        for n in range(1, count + 1)
    )
    return json.dumps(list(records)).encode()


def results(count: int) -> bytes:
    """JUnit XML in which every test is new, and one in twenty fails with one of 26 errors."""
    trace = "  at shop.Cart.pay(Cart.java:12)\n" * 10
    cases = (
        f'<testcase classname="shop.Cart{n // 50}Test" name="pays{n}" time="0.01">'
        + f'<failure message="No {chr(97 + n // 20 % 26)}">{trace}</failure>' * (n % 20 == 0)
        + "</testcase>"
        for n in range(count)
    )
    return f'<testsuite name="unit">{"".join(cases)}</testsuite>'.encode()


LOADS: dict[str, tuple[Callable[[int], bytes], str, str]] = {
    "issues": (issues, "imports", "created"),
    "pooled issues": (issues, "imports?pool=true", "created"),
    "results": (results, "reports", "tests"),
}


@dataclass
class Measured:
    seconds: float
    floor_seconds: float
    cpu: float
    floor_cpu: float
    megabytes: float
    waits: list[float]
    refused: int


class Agent(threading.Thread):
    """Claims and releases a task about five times a second."""

    def __init__(self, call: Callable[..., tuple[int, Any]]) -> None:
        super().__init__()
        self.call, self.stop = call, threading.Event()
        self.waits: list[float] = []
        self.refused = 0

    def run(self) -> None:
        while not self.stop.wait(0.2):
            holder = {"session_id": f"s{len(self.waits)}"}
            started = time.perf_counter()
            status, reply = self.call("leases/next", holder)
            self.waits.append(time.perf_counter() - started)
            if status >= 300 or not (lease := reply["lease"]):
                self.refused += 1
                continue
            ending = {"generation": lease["generation"], "action": "release"}
            self.call(f"leases/{lease['task_id']}", holder | ending)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(load: str, count: int, url: str) -> Measured:
    make, route, counted = LOADS[load]
    file = make(count)
    with tempfile.TemporaryDirectory() as folder:
        dibs = Installation(folder, url)
        key = dibs.owner_key()

        def call(path: str, body: Any) -> tuple[int, Any]:
            return dibs.request("POST", f"/api/v1/{path}", key, body, timeout=3600)

        agent = Agent(call)
        try:
            server = dibs.serve()
            call("projects", {"key": "WEB", "name": "Web shop"})
            call("projects/WEB/issues", {"title": "A fault", "assignee": "any_agent"})
            agent.start()
            started, cpu = time.perf_counter(), cpu_seconds(server.pid)
            _, reply = call(f"projects/WEB/{route}", file)
            seconds, cpu = time.perf_counter() - started, cpu_seconds(server.pid) - cpu
            assert reply.get(counted) == count, reply
            megabytes = peak_megabytes(server.pid)
        finally:
            agent.stop.set()
            if agent.is_alive():
                agent.join()
            dibs.stop()
        floor = dibs.run("manage", "shell", "-v0", "-c", FLOOR.read_text()).stdout
    floor_seconds, floor_cpu = map(float, floor.split())
    return Measured(seconds, floor_seconds, cpu, floor_cpu, megabytes, agent.waits, agent.refused)


def report(load: str, size: int, database: str, url: NewDatabase) -> bool:
    # One short run shows the machine's speed at that moment, so they flank the long one.
    before = [measure(load, size // 10, url()) for _ in range(SMALL_RUNS_EACH_SIDE)]
    large = measure(load, size, url())
    smalls = before + [measure(load, size // 10, url()) for _ in range(SMALL_RUNS_EACH_SIDE)]
    small_seconds = median(run.seconds for run in smalls)
    waits = [wait for run in (*smalls, large) for wait in run.waits]
    checks = [
        ("growth", large.seconds / small_seconds, MOST_GROWTH),
        ("times bulk_create", large.seconds / large.floor_seconds, MOST_OVERHEAD),
        ("peak MB", large.megabytes, MOST_MEGABYTES),
        (f"seconds, longest of {len(waits)} claims", max(waits, default=0), LONGEST_WAIT),
        ("claims refused", sum(run.refused for run in (*smalls, large)), 0),
    ]
    print(
        f"{database}, {load}: {size // 10:,} in {small_seconds:.1f} s"
        f" (median of {', '.join(f'{run.seconds:.1f}' for run in smalls)}),"
        f" {size:,} in {large.seconds:.1f} s (bulk_create {large.floor_seconds:.1f} s)"
    )
    # On a busy machine these say more than the clock does. They include serving the claims.
    print(
        f"  server CPU: {median(run.cpu for run in smalls):.1f} s and {large.cpu:.1f} s"
        f" (bulk_create {large.floor_cpu:.1f} s)"
    )
    for name, value, most in checks:
        print(f"  {value:7.2f} {name} (at most {most}){'  MISSED' * (value > most)}", flush=True)
    return all(value <= most for _, value, most in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--load", choices=LOADS, action="append")
    parser.add_argument("--only", choices=DATABASES)
    options = parser.parse_args()

    def every_load(name: str, url: NewDatabase) -> bool:
        met = [report(load, options.size, name, url) for load in options.load or LOADS]
        return all(met)

    return on_each_database(every_load, options.only)


if __name__ == "__main__":
    sys.exit(main())
