"""Ten thousand holders at once, a second web process, and the CPU time of each call."""

import argparse
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median, quantiles
from typing import Any

import psycopg

from benchmarks.harness import cpu_seconds, megabytes, postgresql, verdict
from benchmarks.http_load import RetrySafeCaller, filled
from tests.support import services

HEARTBEAT_SECONDS, LEASE_SECONDS = 120, 180
MOST_GROWTH = 1.1
ROUNDS, CYCLES, CALLS = 5, 400, 400

Lease = dict[str, Any]


def holders(postgres: services.Postgres, count: int, minutes: int) -> bool:
    """They arrive over two minutes, and then each heartbeats at its own moment of every two."""
    url = services.new_database(postgres.url)
    with filled(2 * count, url) as (installation, keys), psycopg.connect(url) as database:
        database.execute("UPDATE workspaces_workspace SET max_leases_per_agent = %s", [count])
        database.commit()
        server = installation.serve()
        started, each = time.monotonic(), count // len(keys)

        def hold(key: str) -> list[float]:
            caller, leases, delays = RetrySafeCaller(installation.port, key), [], []
            for turn in range(each * (1 + minutes * 60 // HEARTBEAT_SECONDS)):
                due = started + turn * HEARTBEAT_SECONDS / each
                time.sleep(max(0, due - time.monotonic()))
                if turn < each:
                    leases.append(caller.claim_next(f"s{turn}", ttl_seconds=LEASE_SECONDS))
                    continue
                asked = time.monotonic()
                caller.update(leases[turn % each], "heartbeat")  # A refusal is raised.
                delays.append(time.monotonic() - asked)
            return delays

        with ThreadPoolExecutor(len(keys)) as threads:
            work, sizes = threads.map(hold, keys), []
            for minute in range(1, minutes + 1):
                time.sleep(max(0, started + HEARTBEAT_SECONDS + minute * 60 - time.monotonic()))
                sizes.append(megabytes(server.pid))
            delays = [delay for of_client in work for delay in of_client]
        behind = time.monotonic() - started - HEARTBEAT_SECONDS - minutes * 60
        in_force = "SELECT count(*) FROM holds_hold WHERE ended_at IS NULL AND expires_at > now()"
        ((kept,),) = database.execute(in_force)
    met = kept == each * len(keys) and sizes[-1] <= sizes[0] * MOST_GROWTH
    print(
        f"{count:,} holders for {minutes} minutes: {kept:,} leases kept; "
        f"{len(delays):,} heartbeats, "
        f"median {median(delays) * 1000:.0f} ms, 99% in {quantiles(delays, n=100)[-1] * 1000:.0f}, "
        f"ending {behind:.0f} s behind; "
        f"MB by minute {[round(size) for size in sizes]}  {verdict(met)}"
    )
    return met


def workers(postgres: services.Postgres) -> bool:
    """The real cycle from eight clients, in alternating rounds."""
    one, two = (filled(10_000, services.new_database(postgres.url)) for _ in range(2))
    with one as first, two as second:
        rates: dict[int, list[float]] = {1: [], 2: []}
        for count, (installation, _) in enumerate((first, second), 1):
            installation.serve("--workers", str(count))
        for _ in range(ROUNDS + 1):
            for count, (installation, keys) in enumerate((first, second), 1):
                started = time.perf_counter()
                with ThreadPoolExecutor(len(keys)) as threads:
                    list(
                        threads.map(partial(_cycles, installation.port, CYCLES // len(keys)), keys)
                    )
                rates[count].append(CYCLES / (time.perf_counter() - started))
    single, double = (median(each[1:]) for each in rates.values())  # The first round warms up.
    print(f"Cycles a second: {single:.0f} with one web process, {double:.0f} with two")
    return True


def _cycles(port: int, count: int, key: str) -> None:
    caller = RetrySafeCaller(port, key)
    for _ in range(count):
        caller.update(caller.claim_next("bench"), "complete")


def costs(postgres: services.Postgres) -> bool:
    with filled(10_000, services.new_database(postgres.url)) as (installation, keys):
        server = installation.serve()
        caller, leases = RetrySafeCaller(installation.port, keys[0]), []

        def on(n: int, route: str, **body: Any) -> None:
            quoted = {name: leases[n][name] for name in ("session_id", "generation")}
            caller.call("POST", f"/api/v1/leases/{leases[n]['task_id']}/{route}", **quoted, **body)

        calls: dict[str, Callable[[int], object]] = {
            "claim-next": lambda n: leases.append(caller.claim_next(f"s{n}")),
            "heartbeat": lambda n: caller.update(leases[n], "heartbeat"),
            "read_messages": lambda n: caller.call("POST", "/api/v1/messages", session_id=f"s{n}"),
            "append_log": lambda n: on(n, "log", offset=0, text="A line of output.\n" * 100),
            "report_usage": lambda n: on(n, "usage", cost_usd=0.25),
            "complete": lambda n: caller.update(leases[n], "complete"),
        }
        print(f"CPU in ms, over {CALLS} calls    Python PostgreSQL")
        for name, call in calls.items():
            before = [cpu_seconds(process.pid) for process in (server, postgres)]
            for n in range(CALLS):
                call(n)
            after = [cpu_seconds(process.pid) for process in (server, postgres)]
            spent = ((end - start) * 1000 / CALLS for start, end in zip(before, after, strict=True))
            print(f"  {name:24}{''.join(f'{each:11.1f}' for each in spent)}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holders", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=4, choices=range(2, 61, 2), metavar="EVEN")
    parser.add_argument("--only", choices=["holders", "workers", "costs"])
    options = parser.parse_args()
    parts: dict[str, Callable[[services.Postgres], bool]] = {
        "costs": costs,
        "workers": workers,
        "holders": partial(holders, count=options.holders, minutes=options.minutes),
    }
    with postgresql() as postgres:
        met = [part(postgres) for name, part in parts.items() if options.only in (None, name)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
