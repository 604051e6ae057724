"""A first sync of a large repository, and then a quiet one, against the stand-in for GitHub.

A real `dibs serve` polls by itself, at GitHub's pace, while an agent claims and releases.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from typing import Any, NamedTuple

from benchmarks.harness import DATABASES, NewDatabase, on_each_database, peak_megabytes, verdict
from benchmarks.intake import Agent
from tests.github.repository import Repository
from tests.github.stand_in import LIMIT, StandIn
from tests.support.installation import Installation
from tests.support.services import eventually

MOST_MEMORY_GROWTH, LONGEST_CLAIM = 1.2, 1
QUIET_SYNCS = 3
PEOPLE = ("olga", "mia", "reader", "private", "stranger")


class Measured(NamedTuple):
    seconds: float
    requests: int
    quiet_requests: int
    quiet_cost: int
    megabytes: float
    longest_claim: float


def repository(issues: int) -> Repository:
    """A third are open. Of those, half are pooled, a tenth blocked and a tenth sub-issues."""
    repo = Repository()
    repo.step, last_open = 60, 0
    for n in range(issues):
        number = repo.open(f"The checkout fails for order {n}", body="Press Pay, and wait. " * 20)
        for index in range(2):
            repo.say(number, "It happens here too. " * 10, PEOPLE[(n + index) % len(PEOPLE)])
        still_open = n // 3
        if n % 3:
            repo.close(number)
        elif still_open % 2:
            repo.label(number, "agent")
        if n % 30 == 27:
            repo.block(number, last_open)
        if n % 30 == 12:
            repo.adopt(number, last_open)
        if n % 3 == 0:
            last_open = number
        if n % 2:
            repo.close(repo.propose(f"branch-{n}"))
        repo.events.clear()
    return repo


def measure(issues: int, url: str) -> Measured:
    github = StandIn(repository=repository(issues))
    with tempfile.TemporaryDirectory() as folder:
        dibs = Installation(folder, url, DIBS_WEBHOOK_NETWORKS="127.0.0.1/32")
        key = dibs.owner_key()

        def call(path: str, body: Any, method: str = "POST") -> tuple[int, Any]:
            return dibs.request(method, f"/api/v1/{path}", key, body, timeout=3600)

        def last_sync() -> Any:
            time.sleep(0.5)
            sync = call("projects/WEB/github", None, "GET")[1]["sync"]
            return sync if sync["tried_at"] else None

        agent = Agent(call)
        try:
            server = dibs.serve()
            call("projects", {"key": "WEB", "name": "Web shop"})
            call("projects/WEB/issues", {"title": "A fault", "assignee": "any_agent"})
            agent.start()
            started = time.perf_counter()
            connection = {"repository": "acme/shop", "token": github.token, "api_url": github.url}
            call("projects/WEB/github", connection)
            sync = eventually(last_sync, 3600, "the first sync")
            seconds, used, asked = (
                time.perf_counter() - started,
                LIMIT - github.left,
                len(github.log),
            )
            assert (sync["problem"], sync["did"]["issues_created"]) == (None, issues), sync
            assert sync["did"]["comments"] == 2 * issues, sync
            for _ in range(QUIET_SYNCS):
                assert call("projects/WEB/github/sync", {})[1]["problem"] is None
            megabytes = peak_megabytes(server.pid)
        finally:
            agent.stop.set()
            if agent.is_alive():
                agent.join()
            dibs.stop()
            github.stop()
    assert not agent.refused
    quiet = len(github.log) - asked, LIMIT - github.left - used
    return Measured(seconds, used, *quiet, megabytes, max(agent.waits))


def report(size: int, database: str, url: NewDatabase) -> bool:
    small, large = (measure(issues, url()) for issues in (size // 10, size))
    print(
        f"{database}: {size // 10:,} issues in {small.seconds:.0f} s,"
        f" {size:,} in {large.seconds:.0f} s"
    )
    checks = {
        f"{large.requests:,} requests of the hour's {LIMIT:,}": large.requests < LIMIT,
        f"{large.quiet_cost} of {large.quiet_requests:,} quiet ones counted": not large.quiet_cost,
        f"peak {large.megabytes:.0f} MB, against {small.megabytes:.0f}": (
            large.megabytes <= MOST_MEMORY_GROWTH * small.megabytes
        ),
        f"longest claim {large.longest_claim:.2f} s": large.longest_claim <= LONGEST_CLAIM,
    }
    for name, met in checks.items():
        print(f"  {name}: {verdict(met)}", flush=True)
    return all(checks.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--only", choices=DATABASES)
    options = parser.parse_args()
    return on_each_database(partial(report, options.size), options.only)


if __name__ == "__main__":
    sys.exit(main())
