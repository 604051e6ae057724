"""A backlog that ages all at once, a thousand held leases under watch, and an idle server."""

import argparse
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from statistics import median

import psycopg

from benchmarks.harness import (
    megabytes,
    postgresql,
    verdict,
)
from benchmarks.http_load import Caller, filled
from tests.support import services
from tests.support.installation import PASSWORD, signed_in_browser

SESSIONS, BOARDS = 1_000, 20
HEARTBEAT_SECONDS, LEASE_SECONDS = 60, 90
MOST_GROWTH = 1.1
MOST_IDLE_MB = 200
MOST_AGEING_SECONDS = 3_600


def idle() -> bool:
    with filled(1_000) as (installation, keys):
        server = installation.serve()
        Caller(installation.port, keys[0]).call("GET", "/api/v1/inbox")
        time.sleep(15)
        size = megabytes(server.pid)
    print(f"An idle server on SQLite: {size:.0f} MB  {verdict(size < MOST_IDLE_MB)}")
    return size < MOST_IDLE_MB


def ageing(url: str, tasks: int) -> bool:
    with filled(tasks, url) as (installation, keys), psycopg.connect(url, autocommit=True) as db:
        db.execute("UPDATE inbox_task SET since = since - '1 day'::interval, rescore_at = now()")
        db.execute("VACUUM ANALYZE inbox_task")
        installation.serve()
        started, done = time.perf_counter(), threading.Event()

        def work(key: str) -> list[float]:
            caller, waits = Caller(installation.port, key), []
            while not done.wait(0.5):
                times = [time.perf_counter()]
                caller.call("GET", "/api/v1/inbox")
                times.append(time.perf_counter())
                lease = caller.claim_next("bench")
                times.append(time.perf_counter())
                caller.update(lease, "complete")
                times.append(time.perf_counter())
                waits += [end - start for start, end in pairwise(times)]
            return waits

        def caught_up() -> bool:
            time.sleep(1)
            due = "SELECT 1 FROM inbox_task WHERE workspace_id = 1 AND rescore_at <= now()"
            return db.execute(f"{due} ORDER BY rescore_at LIMIT 1").fetchone() is None

        with ThreadPoolExecutor(len(keys)) as threads:
            clients = threads.map(work, keys)
            try:
                services.eventually(caught_up, MOST_AGEING_SECONDS)
            finally:
                done.set()
            waits = [wait for of_client in clients for wait in of_client]
    print(
        f"{tasks:,} tasks turn a day older: rescored in {time.perf_counter() - started:.0f} s; "
        f"{len(waits)} calls, median {median(waits) * 1000:.0f} ms, "
        f"longest {max(waits) * 1000:.0f} ms  {verdict(max(waits) <= 1)}"
    )
    return max(waits) <= 1


def holding(url: str, minutes: int) -> bool:
    with filled(2 * SESSIONS, url) as (installation, keys):
        installation.run("user", "add", "bo", "--role", "admin", "--password-stdin", stdin=PASSWORD)
        server = installation.serve()
        callers = [Caller(installation.port, key) for key in keys]
        held = [
            [
                caller.claim_next(f"s{n}", ttl_seconds=LEASE_SECONDS)
                for n in range(SESSIONS // len(callers))
            ]
            for caller in callers
        ]
        page = signed_in_browser(installation.url, "bo")
        started = time.monotonic()

        def on_time(seconds: float) -> None:
            time.sleep(max(0, started + seconds - time.monotonic()))

        def beat(caller: Caller, leases: list[dict]) -> None:
            for number, lease in enumerate(leases * minutes):
                on_time(number * HEARTBEAT_SECONDS / len(leases))
                caller.update(lease, "heartbeat")

        def watch() -> int:
            polls = 0
            while time.monotonic() < started + minutes * 60:
                asked = time.monotonic()
                assert "WEB-" in page("/board")
                polls += 1
                time.sleep(min(max(2, 5 * (time.monotonic() - asked)), 6))  # as static/live.js does
            return polls

        with ThreadPoolExecutor(len(callers) + BOARDS) as threads:
            beats = threads.map(beat, callers, held)
            boards = [threads.submit(watch) for _ in range(BOARDS)]
            sizes = []
            for minute in range(1, minutes + 1):
                on_time(minute * 60)
                sizes.append(megabytes(server.pid))
            list(beats)  # any refusal is raised here
            polls = sum(board.result() for board in boards)
        still_held = len(callers[0].call("GET", "/api/v1/holds")["leases"])
    met = still_held == SESSIONS and sizes[-1] <= sizes[0] * MOST_GROWTH
    print(
        f"{SESSIONS:,} sessions and {BOARDS} boards for {minutes} minutes: "
        f"{still_held} leases kept, {polls} boards drawn, "
        f"MB by minute {[round(size) for size in sizes]}  {verdict(met)}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--minutes", type=int, default=4)
    parser.add_argument("--only", choices=["idle", "ageing", "holding"])
    options = parser.parse_args()
    parts = {
        "idle": idle,
        "ageing": lambda: ageing(services.new_database(postgres.url), options.tasks),
        "holding": lambda: holding(services.new_database(postgres.url), options.minutes),
    }
    with postgresql() as postgres:
        met = [part() for name, part in parts.items() if options.only in (None, name)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
