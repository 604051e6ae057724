"""Claim-next plus complete beside its peers, on one PostgreSQL, in alternating rounds."""

import argparse
import asyncio
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import procrastinate
import psycopg

from benchmarks.backlog import CLIENTS
from benchmarks.harness import cpu_seconds, postgresql, verdict
from benchmarks.http_load import ROOT, Caller, RetrySafeCaller, filled
from benchmarks.release import last_release
from dibs.client.base import new_request_id
from dibs.server.launcher import server
from tests.support import services
from tests.support.installation import Installation

TASKS = 10_000
CYCLES_EACH = 50
CYCLES = CLIENTS * CYCLES_EACH
MOST_ROUNDS = 15
"""Each round uses up its tasks, and the last of the pool are spec gaps, which nobody completes."""
TARGETS = [
    ("http", "release", 2),
    ("http", "bare", 0.6),
    ("in-process", "procrastinate", 0.5),
    ("in-process", "pgbench", 0),
]
BARE_TABLES = f"""
CREATE TABLE bare_key (id serial PRIMARY KEY, digest text UNIQUE);
CREATE TABLE bare_task (
  id serial PRIMARY KEY, score int, holder text, expires_at timestamptz, done bool
);
CREATE TABLE bare_log (
  id serial PRIMARY KEY, action text, task_id int, request_id text UNIQUE, at timestamptz
);
INSERT INTO bare_key (digest)
  SELECT encode(sha256(n::text::bytea), 'hex') FROM generate_series(1, {CLIENTS}) n;
INSERT INTO bare_task (score, holder, done)
  SELECT n % 50, '', false FROM generate_series(1, {TASKS}) n;
CREATE INDEX ON bare_task (score DESC, id) WHERE NOT done;
ANALYZE;
"""
BARE_SQL = """
BEGIN;
UPDATE bare_task SET holder = 'pgbench', expires_at = now() + '900 s' WHERE id = (
  SELECT id FROM bare_task WHERE holder = '' AND NOT done
  ORDER BY score DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED
) RETURNING id AS task \\gset
INSERT INTO bare_log VALUES (DEFAULT, 'claim', :task, gen_random_uuid(), now());
COMMIT;
BEGIN;
UPDATE bare_task SET holder = '', done = true WHERE id = :task AND holder = 'pgbench';
INSERT INTO bare_log VALUES (DEFAULT, 'complete', :task, gen_random_uuid(), now());
COMMIT;
"""


class Round(NamedTuple):
    cycles_a_second: float
    cpu_seconds: float
    """Of the Python process that served it."""


Contender = Iterator[Callable[[], Round]]


def timed(cycles: list[Callable[[], object]], pid: int) -> Round:
    """With a thread for each client."""
    cpu_before, started = cpu_seconds(pid), time.perf_counter()
    with ThreadPoolExecutor(len(cycles)) as threads:
        list(threads.map(lambda cycle: [cycle() for _ in range(CYCLES_EACH)], cycles))
    return Round(CYCLES / (time.perf_counter() - started), cpu_seconds(pid) - cpu_before)


def over_http(
    cycle: Callable[[Caller], None], port: int, keys: list[str], pid: int
) -> Callable[[], Round]:
    """Each round connects anew, since a server hangs up on a connection that stands idle."""
    return lambda: timed([partial(cycle, RetrySafeCaller(port, key)) for key in keys], pid)


@contextmanager
def dibs_served(postgres: services.Postgres, source: Path = ROOT) -> Contender:
    def cycle(caller: Caller) -> None:
        caller.update(caller.claim_next("bench", client="benchmark"), "complete")

    with filled(TASKS, services.new_database(postgres.url), source) as (installation, keys):
        yield over_http(cycle, installation.port, keys, installation.serve().pid)


@contextmanager
def release_served(postgres: services.Postgres) -> Contender:
    with last_release() as source, dibs_served(postgres, source) as run:
        yield run


@contextmanager
def dibs_in_process(postgres: services.Postgres) -> Contender:
    with filled(TASKS, services.new_database(postgres.url)) as (installation, secrets):
        os.environ.update({n: v for n, v in installation.env.items() if n.startswith("DIBS_")})
        with server():
            from django.db import connection

            from config.operations import OPERATIONS
            from operations.runner import perform
            from workspaces import keys

            def cycle(actor: object) -> None:
                def call(name: str, **arguments: object) -> dict:
                    arguments |= {"session_id": "bench", "request_id": new_request_id()}
                    return perform(OPERATIONS[name], actor, arguments)

                lease = call("claim_next_task", client="benchmark")["lease"]
                quoted = {name: lease[name] for name in ("task_id", "generation")}
                call("update_task_lease", action="complete", **quoted)
                connection.close()

            cycles = [partial(cycle, keys.authenticate(f"Bearer {key}")) for key in secrets]

            def run() -> Round:
                before = time.process_time()  # this process's children are other contenders
                rate = timed(cycles, os.getpid()).cycles_a_second
                return Round(rate, time.process_time() - before)

            yield run


def bare_database(postgres: services.Postgres) -> str:
    url = services.new_database(postgres.url)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(BARE_TABLES)
    return url


@contextmanager
def bare_view(postgres: services.Postgres) -> Contender:
    def cycle(caller: Caller) -> None:
        task = caller.call("POST", "/claim", ttl_seconds=900)
        assert caller.call("POST", "/complete", **task)["completed"] == 1

    with tempfile.TemporaryDirectory(prefix="dibs-bench-") as folder:
        site = Installation(folder, bare_database(postgres), [sys.executable, "-m"])
        options = ["--app-dir", str(ROOT), "--no-access-log", "--port", str(site.port)]
        process = site.start("uvicorn", "benchmarks.bare:application", *options)
        try:
            services.eventually(lambda: services.accepts_connections(site.port))
            yield over_http(cycle, site.port, [str(n + 1) for n in range(CLIENTS)], process.pid)
        finally:
            site.stop()


@contextmanager
def procrastinate_worker(postgres: services.Postgres) -> Contender:
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    url = services.new_database(postgres.url)

    async def work() -> Round:
        connector = procrastinate.PsycopgConnector(conninfo=url, min_size=CLIENTS + 2)
        app = procrastinate.App(connector=connector)
        marks = []

        @app.task(name="empty")
        async def empty() -> None:
            marks.append((time.perf_counter(), time.process_time()))

        async with app.open_async():
            if not await app.check_connection_async():
                await app.schema_manager.apply_schema_async()
            await empty.batch_defer_async(*[{}] * (CYCLES + 1))
            await app.run_worker_async(concurrency=CLIENTS, wait=False, listen_notify=False)
        # From the first job to the last, so that starting and stopping the worker are left out.
        seconds, cpu = (last - first for first, last in zip(marks[0], marks[CYCLES], strict=True))
        return Round(CYCLES / seconds, cpu)

    yield lambda: asyncio.run(work())


@contextmanager
def pgbench(postgres: services.Postgres) -> Contender:
    options = ["-n", "-M", "prepared", "-c", str(CLIENTS), "-j", "2", "-t", str(CYCLES_EACH)]
    command = [postgres.programs / "pgbench", *options, "-f", "-", bare_database(postgres)]

    def run() -> Round:
        output = subprocess.check_output(command, input=BARE_SQL, text=True)
        return Round(float(re.findall(r"tps = ([\d.]+)", output)[0]), 0)

    yield run


CONTENDERS = {
    "http": ("Dibs over HTTP", dibs_served),
    "release": ("the last release", release_served),
    "bare": ("a bare DRF view", bare_view),
    "in-process": ("Dibs in process", dibs_in_process),
    "procrastinate": ("procrastinate", procrastinate_worker),
    "pgbench": ("pgbench", pgbench),
}


def measure(names: list[str], rounds: int) -> dict[str, list[tuple[float, float, float]]]:
    """For each round, its rate and the CPU seconds of Python and of PostgreSQL."""
    with postgresql() as postgres, ExitStack() as running:
        contenders = {name: running.enter_context(CONTENDERS[name][1](postgres)) for name in names}
        measured: dict[str, list[tuple[float, float, float]]] = {name: [] for name in names}
        for _ in range(rounds + 1):
            for name, run in contenders.items():
                before = cpu_seconds(postgres.pid)
                measured[name].append((*run(), cpu_seconds(postgres.pid) - before))
        return {name: of_one[1:] for name, of_one in measured.items()}  # the first warms up


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, choices=range(1, MOST_ROUNDS + 1))
    parser.add_argument("--only", nargs="+", default=list(CONTENDERS), choices=CONTENDERS)
    options = parser.parse_args()
    measured = measure(options.only, options.rounds)
    print(f"\n{CLIENTS} clients, medians of {options.rounds} rounds")
    print(f"  {'':18}{'cycles a second (range)':25}CPU ms a cycle: Python, PostgreSQL")
    rate = {}
    for name, rounds in measured.items():
        rates, *cpu = zip(*rounds, strict=True)
        rate[name] = median(rates)
        speed = f"{rate[name]:5.0f}  ({min(rates):.0f} to {max(rates):.0f})"
        costs = "".join(f"{median(seconds) * 1000 / CYCLES:11.1f}" for seconds in cpu)
        print(f"  {CONTENDERS[name][0]:18}{speed:36}{costs}")
    all_met = True
    for ours, peer, least in TARGETS:
        if ours in rate and peer in rate:
            ratio = rate[ours] / rate[peer]
            all_met &= ratio >= least
            judged = f"at least {least}: {verdict(ratio >= least)}" if least else "the limit"
            print(f"  {CONTENDERS[ours][0]} is {ratio:.2f} times {CONTENDERS[peer][0]} ({judged})")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
