"""What the benchmarks share: their databases, and how a comparison of sizes is reported."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

from tests.support import services

DATABASES = ("sqlite", "postgresql")
NewDatabase = Callable[[], str]
"""Gives DIBS_DATABASE_URL for an empty database."""


@contextmanager
def postgresql() -> Iterator[services.Postgres]:
    if not services.postgres_folder():
        raise SystemExit("PostgreSQL was not found.")
    server = services.Postgres(durable=True)
    try:
        yield server
    finally:
        server.remove()


def on_each_database(measure: Callable[[str, NewDatabase], bool], only: str | None = None) -> int:
    """The exit status: 1 if a target was missed."""
    met = only == "postgresql" or measure("SQLite", lambda: "")
    if only != "sqlite":
        with postgresql() as server:
            met &= measure("PostgreSQL", partial(services.new_database, server.url))
    return 0 if met else 1


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, those that have ended too."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            fields = stat.read_text().rpartition(")")[2].split()
            if str(pid) in (stat.parent.name, fields[1]):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


class SmallAndLarge:
    """The seconds that each measure took, at a small size (0) and a large one (1)."""

    def __init__(self) -> None:
        self._seconds: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))

    def add(self, measure: str, size: int, seconds: float) -> None:
        self._seconds[measure][size].append(seconds)

    def report(self, heading: str, most: float) -> bool:
        print(f"\n{heading}; median ms, at most {most} times")
        ratios = []
        for measure, samples in sorted(self._seconds.items()):
            small, large = (median(seconds) * 1000 for seconds in samples)
            ratios.append(large / small)
            figures = f"{small:7.1f}{large:8.1f}{ratios[-1]:7.2f}x"
            print(f"  {measure:26}{figures}  {verdict(ratios[-1] <= most)}", flush=True)
        return max(ratios) <= most
