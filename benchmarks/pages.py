"""The board and the first page of each list over HTTP, with few issues and with many."""

import argparse
import subprocess
import sys
import time
from datetime import timedelta
from functools import partial
from http.client import HTTPConnection

from benchmarks.harness import (
    DATABASES,
    NewDatabase,
    SmallAndLarge,
    on_each_database,
)
from benchmarks.http_load import Caller, filled
from dibs.server.launcher import server
from tests.support.installation import Installation

SMALL = 1_000
ROUNDS = 15
MOST = 2
PAGES = [
    "/board",
    "/inbox",
    "/inbox?project=WEB",
    *(f"/inbox?view={view}" for view in ("all", "assigned", "waiting", "blocked", "parked")),
    "/issues",
    "/issues?project=WEB",
    "/issues?status=in_review",
    "/issues/WEB-100",
    "/projects",
    "/projects/WEB",
    "/initiatives",
    "/cases",
    "/triage",
    "/agents",
]


def add_a_past() -> str:
    """Give every fifth issue an ended lease and an ended claim, and return a session's cookie."""
    from django.db import connection
    from django.db.models.functions import Mod
    from django.test import Client
    from django.utils import timezone

    from claims.models import Claim
    from inbox.models import Task
    from leases.models import Lease
    from workspaces.models import Agent

    agent, now = Agent.objects.earliest("pk"), timezone.now()
    tasks = Task.objects.alias(rest=Mod("issue_id", 5)).filter(rest=0)
    leases, claims = [], []
    for number, task in enumerate(tasks.iterator()):
        then = now - timedelta(minutes=5 * number + 5)
        hold = {"workspace": agent.workspace, "agent": agent, "issue_id": task.issue_id}
        hold |= {"session_id": "past", "project_key": "WEB", "ended_at": then}
        hold |= {"started_at": then, "last_activity_at": then, "expires_at": then}
        grant = {"target": task.task_id, "work_key": task.work_key, "generation": 1}
        leases.append(Lease(**hold, **grant, kind="lease", title=task.title, outcome="released"))
        claims.append(Claim(**hold, kind="claim", target=task.ref, outcome="stopped"))
    Lease.objects.bulk_create(leases, 1_000)
    Claim.objects.bulk_create(claims, 1_000)
    tasks.update(generation=1, was_claimed=True)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    client = Client()
    client.force_login(agent.member.user, "django.contrib.auth.backends.ModelBackend")
    return client.cookies.output(attrs=[], header="").strip().partition(";")[0]


def start_a_busy_day(caller: Caller) -> None:
    """The same at both sizes: 20 leases, 5 claims, and 10 each of reviews, questions, failures."""
    endings = [{"action": "complete"}, {"question": "Which?"}, {"failed": True}]
    for number in range(50):
        lease = caller.claim_next("day", source="bug", ttl_seconds=7_200)
        ending = {"action": "release", **endings[number % 3]}
        if number < 30:
            quoted = {"session_id": "day", "generation": lease["generation"]}
            caller.call("POST", f"/api/v1/leases/{lease['task_id']}", **quoted, **ending)
    for number in range(1, 6):
        caller.call("POST", "/api/v1/claims", target=f"WEB-{number}", session_id="day")
    caller.call("POST", "/api/v1/initiatives", name="Launch", projects=["WEB"])


class Reader:
    def __init__(self, installation: Installation, key: str) -> None:
        command = [sys.executable, "-m", "benchmarks.pages", "--add-a-past"]
        self.cookie = subprocess.check_output(command, env=installation.env, text=True).strip()
        self.port = installation.port
        installation.serve()
        start_a_busy_day(Caller(self.port, key))

    def seconds_for(self, path: str) -> float:
        connection, started = HTTPConnection("127.0.0.1", self.port), time.perf_counter()
        connection.request("GET", path, headers={"Cookie": self.cookie})
        response = connection.getresponse()
        response.read()
        connection.close()
        if response.status != 200:
            raise RuntimeError(f"GET {path}: {response.status}")
        return time.perf_counter() - started


def compare(large: int, name: str, url: NewDatabase) -> bool:
    times = SmallAndLarge()
    with filled(SMALL, url()) as few, filled(large, url()) as many:
        readers = [Reader(installation, keys[0]) for installation, keys in (few, many)]
        for path in PAGES * ROUNDS:
            for size, reader in enumerate(readers):
                times.add(path, size, reader.seconds_for(path))
    return times.report(f"{name}: {SMALL:,} and {large:,} issues", MOST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--add-a-past", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.add_a_past:
        with server():
            print(add_a_past())
        return 0
    return on_each_database(partial(compare, options.tasks), options.only)


if __name__ == "__main__":
    sys.exit(main())
