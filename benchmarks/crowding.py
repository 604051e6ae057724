"""Heartbeats beside CI shards that upload at once, and beside transfers that have stalled."""

import select
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

from benchmarks.harness import NewDatabase, on_each_database, verdict
from benchmarks.http_load import Caller, filled
from benchmarks.intake import results
from tests.support.installation import Installation
from tests.support.stalling import send_raw, start_request

SHARDS, TESTS_PER_SHARD, STALLED, ISSUES = 16, 3_000, 100, 20_000
MOST_SECONDS, PAUSE_SECONDS, SHARD_PATIENCE_SECONDS = 2.0, 0.1, 900
RENEW_STALLS_SECONDS = 20
"""Before the server hangs up on them."""
PROJECT = "/api/v1/projects/WEB"


def stall(url: str, key: str, number: int) -> socket.socket:
    """In turn: an upload, an export, a sign-in form, an MCP call, and a request's headers."""
    match number % 5:
        case 0:
            start = b" " * 100_000
            return start_request(url, f"POST {PROJECT}/reports", key, start, Content_Length=10**7)
        case 1:
            return start_request(url, f"GET {PROJECT}/issues/export", key)
        case 2:
            return start_request(url, "POST /login", body=b"username=", Content_Length=100)
        case 3:
            return start_request(url, "POST /mcp", key, b"{", Content_Length=100)
        case _:
            return send_raw(url, b"GET /board HTTP/1.1\r\nHo")


def upload(installation: Installation, key: str, shard: int) -> int:
    report = results(TESTS_PER_SHARD).replace(b"shop.Cart", f"shard{shard}.Cart".encode())
    path = f"{PROJECT}/reports"
    return installation.request("POST", path, key, report, SHARD_PATIENCE_SECONDS)[0]


def measure(name: str, new_database: NewDatabase) -> bool:
    seconds: list[float] = []
    with filled(ISSUES, new_database()) as (site, keys), ThreadPoolExecutor(SHARDS) as threads:
        site.serve()
        agent = Caller(site.port, keys[0])
        lease, began = agent.claim_next("steady"), time.monotonic()
        shards = [threads.submit(upload, site, keys[1], shard) for shard in range(SHARDS)]
        while not all(shard.done() for shard in shards):
            with ExitStack() as stack:
                stalled = [stack.enter_context(stall(site.url, keys[2], n)) for n in range(STALLED)]
                renew_at = time.monotonic() + RENEW_STALLS_SECONDS
                while time.monotonic() < renew_at and not all(shard.done() for shard in shards):
                    started = time.perf_counter()
                    agent.update(lease, "heartbeat")
                    seconds.append(time.perf_counter() - started)
                    time.sleep(PAUSE_SECONDS)
                if len(select.select(stalled, [], [], 0)[0]) > STALLED // 5:
                    raise RuntimeError("Only the exports should have had an answer.")
        took = time.monotonic() - began

    stored, slowest = [shard.result() for shard in shards].count(200), max(seconds)
    heartbeats = (
        f"{len(seconds)} heartbeats: median {median(seconds):.2f} s, slowest {slowest:.2f} s"
    )
    lines = {
        heartbeats: slowest <= MOST_SECONDS,
        f"shards stored: {stored} of {SHARDS}, in {took:.0f} s": stored == SHARDS,
    }
    print(f"\n{name}: {SHARDS} shards of {TESTS_PER_SHARD:,} tests, {STALLED} stalled transfers")
    for line, met in lines.items():
        print(f"  {line:70}{verdict(met)}", flush=True)
    return all(lines.values())


if __name__ == "__main__":
    sys.exit(on_each_database(measure))
