"""Claim-next plus release beside its peers, on one PostgreSQL, in alternating rounds."""

import asyncio
import logging
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import procrastinate

from benchmarks.backlog import CLIENTS
from benchmarks.harness import (
    postgresql,
    verdict,
)
from benchmarks.http_load import Caller, filled
from dibs.server.launcher import server
from tests.support import services
from tests.support.installation import Installation

TASKS = 10_000
ROUNDS = 9
CYCLES_EACH = 50
TARGETS = [
    ("Dibs over HTTP", "bare DRF view", 0.6),
    ("Dibs in process", "procrastinate", 0.5),
    ("Dibs in process", "pgbench", 0),
]
BARE_SQL = """
BEGIN;
UPDATE bare_task SET holder = 'pgbench', expires_at = now() + '900 s' WHERE id = (
  SELECT id FROM bare_task WHERE holder = '' ORDER BY score DESC, id LIMIT 1 FOR UPDATE SKIP LOCKED
) RETURNING id AS task \\gset
INSERT INTO bare_log (action, task_id, at) VALUES ('claim', :task, now());
COMMIT;
BEGIN;
UPDATE bare_task SET holder = '' WHERE id = :task AND holder = 'pgbench';
INSERT INTO bare_log (action, task_id, at) VALUES ('release', :task, now());
COMMIT;
"""


def rate(cycles: list[Callable[[], object]]) -> float:
    """Cycles a second, with a thread for each client."""
    started = time.perf_counter()
    with ThreadPoolExecutor(len(cycles)) as threads:
        list(threads.map(lambda cycle: [cycle() for _ in range(CYCLES_EACH)], cycles))
    return len(cycles) * CYCLES_EACH / (time.perf_counter() - started)


def dibs_over_http(caller: Caller) -> None:
    caller.update(caller.claim_next("bench"), "release")


def bare_over_http(caller: Caller) -> None:
    task = caller.call("POST", "/api/v1/bare/claim", ttl_seconds=900)
    assert caller.call("POST", "/api/v1/bare/release", **task)["released"] == 1


def in_process_cycle(key: str) -> Callable[[], None]:
    from django.db import connection

    from inbox.api.leases import claim_next_task, update_task_lease
    from operations.runner import perform
    from workspaces import keys

    actor = keys.authenticate(f"Bearer {key}")

    def cycle() -> None:
        lease = perform(claim_next_task, actor, {"session_id": "bench"})["lease"]
        quoted = {name: lease[name] for name in ("task_id", "session_id", "generation")}
        perform(update_task_lease, actor, {**quoted, "action": "release"})
        connection.close()

    return cycle


def close_tried_issues() -> None:
    """So that each round starts on untried tasks, and none inherits a longer handoff."""
    from django.db import transaction
    from django.utils import timezone

    from tracker.models import Issue
    from tracker.news import announce
    from workspaces.actors import Actor
    from workspaces.models import Workspace

    with transaction.atomic():
        tried = Issue.objects.filter(status="open", leases__isnull=False)
        ids = set(tried.values_list("pk", flat=True))
        Issue.objects.filter(pk__in=ids).update(status="done")
        announce(Actor.server(Workspace.objects.get()), timezone.now(), issues=ids)


def procrastinate_rate(url: str) -> float:
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    connector = procrastinate.PsycopgConnector(conninfo=url, max_size=CLIENTS + 2)
    app = procrastinate.App(connector=connector)

    @app.task(name="empty")
    async def empty() -> None:
        pass

    async def work() -> float:
        async with app.open_async():
            if not await app.check_connection_async():
                await app.schema_manager.apply_schema_async()
            await empty.batch_defer_async(*[{}] * (CLIENTS * CYCLES_EACH))
            started = time.perf_counter()
            await app.run_worker_async(concurrency=CLIENTS, wait=False, listen_notify=False)
            return CLIENTS * CYCLES_EACH / (time.perf_counter() - started)

    return asyncio.run(work())


def pgbench_rate(postgres: services.Postgres, url: str) -> float:
    options = ["-n", "-M", "prepared", "-c", str(CLIENTS), "-j", "2", "-T", "2", "-f", "-", url]
    output = subprocess.check_output(
        [postgres.programs / "pgbench", *options], input=BARE_SQL, text=True
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def serve_with_bare_routes(installation: Installation) -> None:
    installation.command = [sys.executable, "-m"]
    options = ["--app-dir", str(Path.cwd()), "--log-level", "warning", "--no-access-log"]
    port = ["--port", str(installation.port), "--timeout-keep-alive", "600"]
    installation.start("uvicorn", "benchmarks.bare:application", *options, *port)
    services.eventually(lambda: services.accepts_connections(installation.port))


def measure(postgres: services.Postgres) -> dict[str, list[float]]:
    url = services.new_database(postgres.url)
    with filled(TASKS, url) as (installation, keys):
        os.environ.update({n: v for n, v in installation.env.items() if n.startswith("DIBS_")})
        with server():
            from django.db import connection

            from benchmarks.bare import TABLES

            connection.cursor().execute(TABLES)
            serve_with_bare_routes(installation)
            callers = [Caller(installation.port, key) for key in keys]
            contenders: dict[str, Callable[[], float]] = {
                "Dibs over HTTP": partial(rate, [partial(dibs_over_http, c) for c in callers]),
                "bare DRF view": partial(rate, [partial(bare_over_http, c) for c in callers]),
                "Dibs in process": partial(rate, [in_process_cycle(key) for key in keys]),
                "procrastinate": partial(procrastinate_rate, url),
                "pgbench": partial(pgbench_rate, postgres, url),
            }
            rates: dict[str, list[float]] = {name: [] for name in contenders}
            for round_number in range(ROUNDS + 1):
                for name, run in contenders.items():
                    measured = run()
                    rates[name] += [measured] if round_number else []  # the first warms up
                    close_tried_issues()
            return rates


def main() -> int:
    with postgresql() as postgres:
        rates = measure(postgres)
    print(f"\nCycles a second with {CLIENTS} clients: median (range) of {ROUNDS} rounds")
    for name, measured in rates.items():
        print(f"  {name:18}{median(measured):7.0f}  ({min(measured):.0f} to {max(measured):.0f})")
    all_met = True
    for ours, peer, least in TARGETS:
        ratio = median(rates[ours]) / median(rates[peer])
        all_met &= ratio >= least
        judged = f"at least {least}: {verdict(ratio >= least)}" if least else "the limit"
        print(f"  {ours} is {ratio:.2f} times {peer} ({judged})")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
