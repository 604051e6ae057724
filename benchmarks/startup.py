"""A throttled hook and `dibs next`, each as a whole process, against `python -c pass`."""

import compileall
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import click

import dibs
from benchmarks.harness import verdict
from dibs.plugin.hook import CHECK_SECONDS
from tests.support.installation import Installation

ROUNDS = 40
HOOK_AT_MOST = 2.5
NEXT_AT_MOST = 10
BARE = [sys.executable, "-c", "pass"]

Timer = Callable[..., float]


def compare(name: str, most: float, timed: Timer, command: list[str], stdin: str = "") -> bool:
    """The two take turns, so that a change in the machine's load falls on both."""
    pairs = [(timed(BARE), timed(command, stdin)) for _ in range(ROUNDS)]
    bare, ours = (median(seconds) for seconds in zip(*pairs, strict=True))
    figures = f"{bare * 1000:7.1f}{ours * 1000:8.1f}{ours / bare:7.2f}x"
    met = ours / bare <= most
    print(f"  {name:32}{figures}  at most {most}: {verdict(met)}")
    return met


def measure(installation: Installation) -> bool:
    key, server = installation.owner_key(), installation.serve()
    installation.run("login", installation.url, stdin=key)
    with dibs.Client(installation.url, key) as client:
        client.call("create_project", key="WEB", name="Web")
        client.call("update_settings", max_leases_per_agent=ROUNDS)
        for _ in range(ROUNDS):
            client.create_issue("WEB", "A fault", assignee="any_agent")
    (installation.folder / ".git").mkdir()
    installation.run("start", "WEB")

    def timed(command: list[str], stdin: str = "") -> float:
        options = {"env": installation.env, "cwd": installation.folder, "capture_output": True}
        started = time.perf_counter()
        subprocess.run(command, input=stdin.encode(), check=True, **options)
        return time.perf_counter() - started

    hook = [*installation.command, "hook", "claude"]
    edit = {
        "hook_event_name": "PostToolUse",
        "cwd": str(installation.folder),
        "tool_name": "Edit",
        "tool_input": {"file_path": str(installation.folder / "a.py"), "new_string": "x" * 5000},
    }
    print(f"\nStart-up: median ms of {ROUNDS} runs of `python -c pass`, and of the command")
    timed(hook, json.dumps(edit))  # The first edit is reported, and starts the throttle.
    met = compare("throttled hook", HOOK_AT_MOST, timed, hook, json.dumps(edit))
    server.send_signal(signal.SIGSTOP)
    try:
        time.sleep(CHECK_SECONDS)  # So that a check is due, and hangs on the stalled server.
        due = timed(hook, json.dumps(edit))
        met &= compare(
            "throttled hook, server stalled", HOOK_AT_MOST, timed, hook, json.dumps(edit)
        )
        print(f"  {'hook that starts a check, once':32}{'':7}{due * 1000:8.1f}")
    finally:
        server.send_signal(signal.SIGCONT)
    return compare("dibs next", NEXT_AT_MOST, timed, [*installation.command, "next"]) and met


def main() -> int:
    # As pip does when it installs. A checkout under PYTHONDONTWRITEBYTECODE has no bytecode.
    for package in (dibs, click):
        compileall.compile_dir(Path(str(package.__file__)).parent, quiet=1)
    script = shutil.which("dibs", path=Path(sys.executable).parent)
    with tempfile.TemporaryDirectory(prefix="dibs-bench-") as folder:
        installation = Installation(folder, command=[script])
        try:
            return 0 if measure(installation) else 1
        finally:
            installation.stop()


if __name__ == "__main__":
    sys.exit(main())
