"""What `dibs run --worktree` adds to a task, against the git commands that it stands for."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import dibs
from benchmarks.harness import verdict
from tests.support.installation import Installation

FILES = (20, 2_000)
ROUNDS = 3
TASKS = 8
MOST_TIMES, MOST_EXTRA_SECONDS = 1.5, 0.5
GIT = "git -c user.name=Bench -c user.email=bench@example.com"
AGENT = "echo $$ >> module-0/file-0.py; echo new > new.py"
CHECK = "test -e new.py"
# The least that a script would do for a task. Like the runner, it checks in a fresh worktree.
BY_HAND = f"""
    git fetch -q origin
    git worktree add -q --no-track -b "$1" "../$1" origin/main
    (cd "../$1"; sh -c '{AGENT}'; git add -A; {GIT} commit -qm "$1"; git push -q origin "$1")
    git diff --stat "origin/main...$1"
    git worktree remove --force "../$1"
    if test -n "$2"; then
        git worktree add -q --detach "../$1" "$1"
        (cd "../$1"; sh -c "$2")
        git worktree remove --force "../$1"
    fi
    git branch -qD "$1"
"""


class Site:
    """A checkout with a bare remote, whose default branch moves before each round."""

    def __init__(self, installation: Installation, client: dibs.Client, files: int) -> None:
        self.installation, self.client = installation, client
        self.repo = installation.folder / f"files-{files}" / "repo"
        for number in range(files):
            path = self.repo / f"module-{number // 50}" / f"file-{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"value = {number}\n" * 200)
        self.sh(
            f"git init -qb main; git add .; {GIT} commit -qm Files;"
            "git clone -q --bare . ../origin; git clone -q ../origin ../other;"
            "git remote add origin ../origin"
        )

    def sh(self, script: str, *arguments: str) -> None:
        self.run("sh", "-ec", script, "sh", *arguments)

    def run(self, *command: str) -> None:
        env = self.installation.env
        subprocess.run(command, cwd=self.repo, env=env, check=True, capture_output=True)

    def by_hand(self, check: str) -> float:
        def do_tasks() -> None:
            for _ in range(TASKS):
                self.sh(BY_HAND, f"task-{time.time_ns()}", check)

        return self._seconds_for_each(do_tasks)

    def by_runner(self, check: str) -> float:
        refs = [self.client.create_issue("WEB", "Fix", assignee="any_agent") for _ in range(TASKS)]
        options = ["--worktree", "--until-empty", *(["--verify", check] if check else [])]
        command = [*self.installation.command, "run", *options, "--", "sh", "-c", AGENT]
        seconds = self._seconds_for_each(lambda: self.run(*command))
        for issue in refs:
            (attempt,) = self.client.get_task(f"bug:{issue['ref']}")["attempts"]
            assert attempt["state"] == "completed" and attempt["commit"], attempt
        return seconds

    def _seconds_for_each(self, do_tasks: Callable[[], None]) -> float:
        self.sh(f"cd ../other; {GIT} commit -q --allow-empty -m Newer; git push -q")
        started = time.perf_counter()
        do_tasks()
        return (time.perf_counter() - started) / TASKS


def measure(installation: Installation) -> bool:
    key = installation.owner_key()
    installation.serve()
    installation.run("login", installation.url, stdin=key)
    print(f"\nA task with --worktree: median ms of {ROUNDS} rounds of {TASKS} tasks")
    print(f"  {'':26}{'git':>7}{'runner':>8}{'limit':>8}")
    met = True
    with dibs.Client(installation.url, key) as client:
        client.call("create_project", key="WEB", name="Web")
        for files in FILES:
            site = Site(installation, client, files)
            for check in ("", CHECK):
                pairs = [(site.by_hand(check), site.by_runner(check)) for _ in range(ROUNDS)]
                alone, ours = (median(seconds) for seconds in zip(*pairs, strict=True))
                limit = MOST_TIMES * alone + MOST_EXTRA_SECONDS
                name = f"{files:,} files{', --verify' if check else ''}"
                figures = f"{alone * 1000:7.0f}{ours * 1000:8.0f}{limit * 1000:8.0f}"
                print(f"  {name:26}{figures}  {verdict(ours <= limit)}", flush=True)
                met &= ours <= limit
    return met


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="dibs-bench-") as folder:
        installation = Installation(Path(folder), command=[sys.executable, "-P", "-m", "dibs"])
        try:
            return 0 if measure(installation) else 1
        finally:
            installation.stop()


if __name__ == "__main__":
    sys.exit(main())
