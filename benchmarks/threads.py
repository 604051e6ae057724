"""How long a comment takes to reach a working holder, and what a heartbeat without news costs."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.harness import NewDatabase, on_each_database, verdict
from benchmarks.http_load import ROOT, filled
from dibs.client import Client
from dibs.server.launcher import server
from tests.agent import hook_events
from tests.agent.machine import DIBS, Machine
from tests.agent.raw_editor import RawEditor
from tests.support.installation import Installation
from tests.support.services import eventually

COMMENTS, MOST_SECONDS, GIVE_UP_SECONDS = 3, 20, 90
SECONDS_BETWEEN_TOOL_CALLS = 1
STATEMENTS_WITHOUT_THREADS = 6

Working = tuple[str, Callable[[], str]]
"""What is held, and a tool call that returns what the model is told."""


def in_an_editor(machine: Machine, tool: str, **arguments: str) -> Working:
    editor = RawEditor(machine)
    reply = editor.call(tool, **arguments)
    event = hook_events.reads(machine.repo)["cursor"]
    target = reply["claim"]["target"] if "claim" in reply else reply["task"]["ref"]
    return target, lambda: json.dumps(machine.hook("cursor", event))


def under_a_runner(machine: Machine) -> Working:
    """Its command runs the hook whenever it is asked to, as a coding client does."""
    asked, told = machine.folder / "asked", machine.folder / "told"
    script = f"""echo "$DIBS_TASK_ID" > {told}; while sleep 0.1; do if test -f {asked}; then
        DIBS_ONE_TASK=1 {" ".join(DIBS)} hook claude < {asked} > {told}; rm {asked}; fi; done"""
    machine.spawn("run", "--source", "bug", "--", "sh", "-c", script)

    def call_a_tool() -> str:
        draft = asked.with_suffix(".new")
        draft.write_text(json.dumps(hook_events.shell(machine.repo)))
        draft.rename(asked)
        eventually(lambda: not asked.exists())
        return told.read_text()

    return eventually(lambda: told.exists() and told.read_text().strip()), call_a_tool


HOLDERS: dict[str, Callable[[Machine], Working]] = {
    "the plugin, with a lease": partial(in_an_editor, tool="claim_next_task", source="bug"),
    "the plugin, with a claim": partial(in_an_editor, tool="start_work", target="WEB"),
    "a runner": under_a_runner,
}


def slowest_delivery(site: Installation, author_key: str, holder: str, key: str) -> float:
    """Each comment is posted as the one before arrives: just after a fetch, the worst moment."""
    machine, slowest = Machine(site.folder / holder.rpartition(" ")[2]), 0.0
    machine.env |= {"DIBS_URL": site.url, "DIBS_KEY": key, "PYTHONPATH": str(ROOT)}
    try:
        target, call_a_tool = HOLDERS[holder](machine)
        for number in range(COMMENTS):
            text, started, seconds = f"Comment {number}", time.monotonic(), 0.0
            with Client(site.url, author_key) as author:
                author.add_comment(target, text)
            while text not in call_a_tool() and seconds < GIVE_UP_SECONDS:
                time.sleep(SECONDS_BETWEEN_TOOL_CALLS)
                seconds = time.monotonic() - started
            slowest = max(slowest, time.monotonic() - started)
    finally:
        machine.close()
    return slowest


def count_statements(key: str) -> int:
    """Of a heartbeat that follows a comment which was heard, from the key to the receipt."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext, setup_test_environment

    from tests.support.api import Api

    setup_test_environment()
    agent = Api(key, None)
    lease = agent.claim_next_task(source="bug")["lease"]
    agent.session("another").add_comment(target=lease["task_id"], text="A comment")
    (message,) = agent.update(lease, "heartbeat")["messages"]
    agent.update(lease, "heartbeat", heard=[message["id"]])
    with CaptureQueriesContext(connection) as captured:
        agent.update(lease, "heartbeat", request_id="counted")
    return sum(not each["sql"].startswith(("BEGIN", "COMMIT")) for each in captured)


def measure(name: str, new_database: NewDatabase) -> bool:
    with filled(100, new_database()) as (site, (author, *keys)):
        counting = [sys.executable, "-m", "benchmarks.threads", "--count"]
        count = int(
            subprocess.check_output(counting, input=author.encode(), env=site.env, cwd=ROOT)
        )
        site.serve()
        with ThreadPoolExecutor(len(HOLDERS)) as threads:
            seconds = list(threads.map(partial(slowest_delivery, site, author), HOLDERS, keys))
    lines = {
        f"slowest of {COMMENTS} comments to {holder}: {took:.1f} s": took <= MOST_SECONDS
        for holder, took in zip(HOLDERS, seconds, strict=True)
    }
    lines[f"statements in a heartbeat without news: {count}"] = count <= STATEMENTS_WITHOUT_THREADS
    print(f"\n{name}")
    for line, met in lines.items():
        print(f"  {line:70}{verdict(met)}")
    return all(lines.values())


if __name__ == "__main__":
    if sys.argv[1:] == ["--count"]:
        with server():
            print(count_statements(input()))
    else:
        sys.exit(on_each_database(measure, *sys.argv[1:]))
