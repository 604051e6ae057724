"""Searching and filing issues over HTTP, among few issues and among many, on both databases."""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from urllib.parse import urlencode

from benchmarks.harness import DATABASES, NewDatabase, SmallAndLarge, on_each_database
from benchmarks.http_load import Caller, filled
from dibs.server.launcher import server

SMALL = 1_000
BATCH = 5_000
ROUNDS = 40
MOST = 2
# As in real text, the nth commonest word comes n times less often than the first.
VOCABULARY = [f"w{rank}x" for rank in range(1, 20_001)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def text(choice: random.Random, words: int) -> str:
    return " ".join(choice.choices(VOCABULARY, cum_weights=WEIGHTS, k=words))


def add_issues(count: int) -> None:
    """Half of them are finished."""
    from django.db import connection, transaction
    from django.utils import timezone

    from tracker import issues
    from tracker.models import Project
    from workspaces.actors import Actor
    from workspaces.models import Member

    actor, project, choice = (
        Actor.person(Member.objects.get()),
        Project.objects.get(),
        random.Random(1),
    )
    for start in range(0, count, BATCH):
        new = [
            {"title": text(choice, choice.randint(3, 10)), "description": text(choice, 40)}
            | {"status": choice.choice(["open", "done"]), "kind": "story", "source_id": f"sh-{n}"}
            for n in range(start, min(start + BATCH, count))
        ]
        with transaction.atomic():
            issues.create_many(actor, project, new, timezone.now())
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would within a minute


@contextmanager
def served(count: int, url: str) -> Iterator[Caller]:
    with filled(0, url) as (installation, keys):
        command = [sys.executable, "-m", "benchmarks.search", "--add-issues", str(count)]
        subprocess.run(command, env=installation.env, check=True)
        installation.serve()
        yield Caller(installation.port, keys[0])


def queries(choice: random.Random) -> dict[str, str]:
    return {
        "a ref": f"WEB-{choice.randint(1, SMALL)}",
        "a source's id": f"sh-{choice.randrange(SMALL)}",
        "a common word": choice.choice(VOCABULARY[:10]),
        "a middling word": choice.choice(VOCABULARY[100:300]),
        "a rare word": choice.choice(VOCABULARY[10_000:]),
        "three words": text(choice, 3),
        "no match": "unheard of",
    }


def compare(large: int, name: str, url: NewDatabase) -> bool:
    times, choice = SmallAndLarge(), random.Random(2)
    with served(SMALL, url()) as few, served(large, url()) as many:
        for _ in range(ROUNDS):
            calls = {
                f"search, {label}": ("GET", f"/api/v1/issues?{urlencode({'q': q})}", {})
                for label, q in queries(choice).items()
            }
            for words in (4, 9):
                new = {"title": text(choice, words), "description": text(choice, 40)}
                calls[f"create_issue, {words} words"] = ("POST", "/api/v1/projects/WEB/issues", new)
            for label, (method, path, body) in calls.items():
                for size, caller in enumerate((few, many)):
                    started = time.perf_counter()
                    caller.call(method, path, **body)
                    times.add(label, size, time.perf_counter() - started)
    return times.report(f"{name}: {SMALL:,} and {large:,} issues", MOST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issues", type=int, default=100_000)
    parser.add_argument("--only", choices=DATABASES)
    parser.add_argument("--add-issues", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.add_issues:
        with server():
            add_issues(options.add_issues)
        return 0
    return on_each_database(partial(compare, options.issues), options.only)


if __name__ == "__main__":
    sys.exit(main())
