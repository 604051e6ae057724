"""Claim-next over HTTP, in a pool with and without parents that would outrank it."""

import argparse
import subprocess
import sys
import time
from functools import partial

from benchmarks.harness import DATABASES, NewDatabase, SmallAndLarge, on_each_database
from benchmarks.http_load import Caller, filled
from dibs.server.launcher import server

TASKS = 1_000
BATCH = 1_000
ROUNDS = 200
MOST = 1.1
"""The same, but for the noise of measuring."""
FILTERS = {"all": {}, "project": {"project": "WEB"}, "label": {"label": "ui"}}


def add_parents(count: int) -> None:
    """Critical and pooled, each with a child that is a person's, so the same tasks are on offer."""
    from django.db import connection, transaction
    from django.utils import timezone

    from tracker import issues
    from tracker.models import Project
    from workspaces.actors import Actor

    project, now = Project.objects.get(), timezone.now()
    actor = Actor.server(project.workspace)
    parent = {"title": "A parent", "priority": "critical", "labels": ["ui"], "any_agent": True}
    for start in range(0, count, BATCH):
        with transaction.atomic():
            parents = issues.create_many(actor, project, [parent] * min(BATCH, count - start), now)
            children = [{"title": "A child", "parent_id": each.pk} for each in parents]
            issues.create_many(actor, project, children, now)
    assert project.tasks.filter(absence="has_children").count() == count
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def compare(parents: int, name: str, url: NewDatabase) -> bool:
    with filled(TASKS, url()) as plain, filled(TASKS, url()) as with_parents:
        command = [sys.executable, "-m", "benchmarks.families", "--add", str(parents)]
        subprocess.run(command, env=with_parents[0].env, check=True)
        callers = []
        for installation, keys in (plain, with_parents):
            installation.serve()
            callers.append(Caller(installation.port, keys[0]))
        times = SmallAndLarge()
        for number in range(ROUNDS):
            for label, filters in FILTERS.items():
                for side, caller in list(enumerate(callers))[:: -1 if number % 2 else 1]:
                    started = time.perf_counter()
                    lease = caller.claim_next(f"{label} {number}", **filters)
                    times.add(f"claim-next, {label}", side, time.perf_counter() - started)
                    caller.update(lease, "release")
    return times.report(f"{name}: no parents and {parents:,}", MOST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parents", type=int, default=10_000)
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--add", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.add:
        with server():
            add_parents(options.add)
        return 0
    return on_each_database(partial(compare, options.parents), options.only)


if __name__ == "__main__":
    sys.exit(main())
