"""With 200 callers waiting: how soon a task wakes one, and what the waiting costs others."""

import json
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import psycopg

from benchmarks.harness import (
    NewDatabase,
    on_each_database,
    verdict,
)
from benchmarks.http_load import Caller, filled

WAITERS, ROUNDS, WAKES, REQUESTS = 200, 5, 2, 60
MOST_SECONDS, MOST_SLOWER, POOL = 1.0, 1.5, 16
SPEC_GAPS = 50


def start_waiting(port: int, key: str, session: str) -> Caller:
    caller = Caller(port, key)
    body = json.dumps({"session_id": session, "source": "bug", "wait_seconds": 50}).encode()
    caller.connection.request("POST", "/api/v1/leases/next", body, caller.headers)
    return caller


def answered(waiters: list[Caller], seconds: float) -> list[Caller]:
    by_socket = {waiter.connection.sock: waiter for waiter in waiters}
    return [by_socket[ready] for ready in select.select(list(by_socket), [], [], seconds)[0]]


def time_other_requests(caller: Caller, session: str) -> list[float]:
    """An inbox read and a heartbeat, again and again."""
    lease, seconds = caller.claim_next(session, source="spec_gap"), []
    for _ in range(REQUESTS):
        started = time.perf_counter()
        caller.call("GET", "/api/v1/inbox")
        caller.update(lease, "heartbeat")
        seconds.append(time.perf_counter() - started)
    caller.update(lease, "release")
    return seconds


def time_a_wake(caller: Caller, waiters: list[Caller]) -> tuple[float, list[Caller]]:
    """Seconds from sending a new issue to the first answer; and all who were answered by it."""
    started = time.perf_counter()
    caller.call("POST", "/api/v1/projects/WEB/issues", title="New", assignee="any_agent")
    answered(waiters, 10)
    seconds = time.perf_counter() - started
    time.sleep(MOST_SECONDS)
    return seconds, answered(waiters, 0)


@contextmanager
def counting_connections(url: str) -> Iterator[list[int]]:
    counts: list[int] = []
    stop = threading.Event()
    others = """SELECT count(*) - 1 FROM pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend'"""

    def watch() -> None:
        with psycopg.connect(url, autocommit=True) as connection:
            while not stop.wait(0.1):
                counts.extend(connection.execute(others).fetchone() or ())

    if url:
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield counts
    finally:
        stop.set()


def measure(name: str, new_database: NewDatabase) -> bool:
    url = new_database()
    alone: list[float] = []
    crowded: list[float] = []
    wakes, granted = [], []
    with filled(SPEC_GAPS, url) as (installation, keys), counting_connections(url) as connections:
        installation.serve()
        # The filer holds none of its issues, or they would form a chain and be put on hold.
        port, caller, keys = installation.port, Caller(installation.port, keys[0]), keys[1:]
        time_other_requests(caller, "warm-up")
        for number in range(ROUNDS):  # alternating, so that a busy machine slows both alike
            alone += time_other_requests(caller, f"alone {number}")
            waiters = [start_waiting(port, keys[n % len(keys)], f"s{n}") for n in range(WAITERS)]
            # This queues behind their first tries, so its answer says that they are all waiting.
            caller.claim_next("last", source="bug", wait_seconds=2)
            crowded += time_other_requests(caller, f"crowded {number}")
            for _ in range(WAKES):
                seconds, woken = time_a_wake(caller, waiters)
                wakes.append(seconds)
                granted.append(
                    [bool(json.load(w.connection.getresponse())["lease"]) for w in woken]
                )
                for waiter in woken:
                    waiter.connection.close()
                    waiters[waiters.index(waiter)] = start_waiting(port, keys[0], "next")
            for waiter in waiters:
                waiter.connection.close()
            time.sleep(1)

    ratio, just_one = median(crowded) / median(alone), granted.count([True])
    results = {
        f"wake: median {median(wakes):.2f} s, slowest {max(wakes):.2f} s": max(wakes)
        <= MOST_SECONDS,
        f"tasks that woke exactly one: {just_one} of {len(granted)}": just_one == len(granted),
        f"read and heartbeat: {median(alone) * 1000:.1f} ms alone, "
        f"{median(crowded) * 1000:.1f} ms beside them, {ratio:.2f}x": ratio <= MOST_SLOWER,
    }
    if url:
        results[f"connections: at most {max(connections)} of {POOL}"] = max(connections) <= POOL
    print(f"\n{name}: {WAITERS} callers waiting")
    for line, met in results.items():
        print(f"  {line:70}{verdict(met)}")
    return all(results.values())


if __name__ == "__main__":
    sys.exit(on_each_database(measure))
