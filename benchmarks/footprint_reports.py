"""What reporting a footprint costs beside 10 holds, and beside 1,000. `overlaps` runs it."""

import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any

from benchmarks.harness import NewDatabase, on_each_database, verdict
from benchmarks.http_load import filled
from dibs.client import Client
from tests.footprints.samples import edit, footprint

HOLDS, FILES_OF_A_HOLD, FILES_IN_ALL = (10, 1_000), 50, 50_000
ROUNDS, MOST_TIMES = 40, 2

Report = Callable[[int, bool], float]
"""Given the round, and whether all was just committed: the seconds that its report took."""


def files_at_random(chance: random.Random) -> list[dict[str, Any]]:
    numbers = chance.sample(range(FILES_IN_ALL), FILES_OF_A_HOLD)
    return [edit(f"module-{n // 50}/file-{n}.py", chance.randint(1, 200)) for n in numbers]


@contextmanager
def crowd(holds: int, database_url: str) -> Iterator[Report]:
    with filled(2 * max(HOLDS), database_url) as (site, (key, *_)):
        site.serve()
        with Client(site.url, key) as client:

            def send(session: int, files: list[dict[str, Any]], **more: Any) -> None:
                whose = {"session_id": f"s{session}", "stamp": "0", "request_id": None}
                assert client.call("report_footprint", footprint=footprint(*files, **more), **whose)

            chance, own = random.Random(1), []
            for session in range(holds):
                taking = {"session_id": f"s{session}", "source": "bug", "ttl_seconds": 7200}
                assert client.call("claim_next_task", **taking)["lease"]
                own.append(files_at_random(chance))
                send(session, own[-1])
            commits: list[list[str]] = [[] for _ in own]

            def report(number: int, committed: bool) -> float:
                session = number % HOLDS[0]
                files = own[session]
                files[number] = edit(files[number]["path"], chance.randint(1, 200), f"{number:04x}")
                commits[session][:0] = [f"{number:040x}"] if committed else []
                started = time.perf_counter()
                send(session, files, commits=commits[session])
                return time.perf_counter() - started

            yield report


def measure(name: str, new_database: NewDatabase) -> bool:
    print(f"\n{name}: a report beside {HOLDS[0]} and {HOLDS[1]:,} holds; median ms")
    met = True
    with ExitStack() as stack:
        reports = [stack.enter_context(crowd(holds, new_database())) for holds in HOLDS]
        for what, committed in (("after an edit", False), ("after a commit", True)):
            rounds = [[report(number, committed) for report in reports] for number in range(ROUNDS)]
            few, many = map(median, zip(*rounds, strict=True))
            figures = f"{few * 1000:7.1f}{many * 1000:7.1f}{many / few:7.2f}x"
            print(f"  {what:16}{figures}  {verdict(many <= MOST_TIMES * few)}")
            met &= many <= MOST_TIMES * few
    return met


if __name__ == "__main__":
    sys.exit(on_each_database(measure, *sys.argv[1:]))
