"""Heartbeats beside 100 attempts that stream their logs, and the memory of both ends."""

import multiprocessing
import random
import re
import sys
import threading
import time
from contextlib import ExitStack
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import mean, median

from benchmarks.harness import NewDatabase, on_each_database, verdict
from benchmarks.http_load import Caller, filled
from dibs.client import Client, types
from dibs.client.redaction import known_secrets
from dibs.runner.log_stream import LogStream

ATTEMPTS, FLOODING = 100, 2
ROUNDS, SECONDS_MEASURED, SECONDS_TO_SETTLE = 4, 6, 4
WRITES_A_SECOND, FLOOD_LINES = 10, 500
LINE = "tests/test_cart.py::test_a_coupon_is_applied_once PASSED".ljust(99) + "\n"
LAST_LINE = "The end"
MOST_SLOWER, MOST_GROWTH = 1.5, 1.1


def stream(url: str, key: str, leases: list[types.Lease], printing: Event, over: Event) -> None:
    """In a process of its own, as a runner is."""
    client = Client(url, key)
    with ExitStack() as stack:
        logs = [
            stack.enter_context(LogStream(client, lease, known_secrets(key), threading.Event()))
            for lease in leases
        ]
        while not over.wait(1 / WRITES_A_SECOND):
            for number, log in enumerate(logs if printing.is_set() else ()):
                log.write(LINE * (FLOOD_LINES if number < FLOODING else 1))
        for log in logs:
            log.write(LAST_LINE)


def heartbeats(agent: Caller, lease: dict[str, object]) -> list[float]:
    seconds, until = [], time.monotonic() + SECONDS_MEASURED
    while time.monotonic() < until:
        time.sleep(random.uniform(0, 0.06))
        started = time.perf_counter()
        agent.update(lease, "heartbeat")
        seconds.append(time.perf_counter() - started)
    return seconds


def megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def measure(name: str, new_database: NewDatabase) -> bool:
    processes = multiprocessing.get_context("spawn")
    printing, over = processes.Event(), processes.Event()
    seconds: dict[bool, list[float]] = {False: [], True: []}
    memory = []
    with filled(2 * ATTEMPTS, new_database()) as (site, keys):
        server = site.serve()
        agent, crew = Caller(site.port, keys[0]), Caller(site.port, keys[1])
        leases = [crew.claim_next(f"agent-{number}") for number in range(ATTEMPTS)]
        steady = agent.claim_next("steady")
        runner = processes.Process(target=stream, args=(site.url, keys[1], leases, printing, over))
        runner.start()
        try:
            for is_streaming in (False, True) * ROUNDS:
                printing.set() if is_streaming else printing.clear()
                time.sleep(SECONDS_TO_SETTLE)
                seconds[is_streaming] += heartbeats(agent, steady)
                if is_streaming:
                    memory.append((megabytes(server.pid), megabytes(runner.pid)))
        finally:
            over.set()
            runner.join()
        reader = Client(site.url, keys[0])
        logs = [reader.get_task_log(lease["task_id"]) for lease in leases]

    quiet, busy = (median(seconds[side]) * 1000 for side in (False, True))
    whole = sum(log["text"].endswith(LAST_LINE) and not log["left_out"] for log in logs[FLOODING:])
    lines = {
        f"median heartbeat: {quiet:.1f} ms, then {busy:.1f} ms: {busy / quiet:.2f}x": (
            busy <= MOST_SLOWER * quiet
        ),
        f"logs that arrived whole: {whole} of {ATTEMPTS - FLOODING}": whole == ATTEMPTS - FLOODING,
    }
    for end, early, late in zip(("server", "runner"), memory[1], memory[-1], strict=True):
        lines[f"{end}'s memory: {early:.0f} MB, then {late:.0f} MB"] = late <= MOST_GROWTH * early
    print(f"\n{name}: {ATTEMPTS} attempts streaming, {FLOODING} of them flooding")
    for line, met in lines.items():
        print(f"  {line:70}{verdict(met)}")
    print(f"  mean heartbeat: {mean(seconds[True]) / mean(seconds[False]):.2f}x")
    return all(lines.values())


if __name__ == "__main__":
    sys.exit(on_each_database(measure))
