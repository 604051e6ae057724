"""`scripted.py FOLDER ROLE`: the shop's builder, reviewer and checks, and the remote's hook.

An issue's title is a manner and a unique word. Each role stops at a trap, if the run has set one.
"""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

MANNERS = (
    *("is interrupted", "takes a port", "takes a port", "is added to", "edits the menu"),
    *("edits the menu", "is sloppy", "starts red"),
)


def build(folder):
    task = json.load(sys.stdin)
    manner, _, word = task["title"].rpartition(" ")
    work = Path("work", word)
    is_first = not work.exists()
    flaw = {"is sloppy": "TODO", "starts red": "RED"}.get(manner) if is_first else None
    work.write_text(f"{flaw or 'finished'} {os.urandom(4).hex()}\n")
    if manner == "edits the menu":  # All on one line, so two at once conflict.
        Path("menu").write_text(f"{word}\n")
    elif manner == "takes a port":  # The next free one, so two at once fail together.
        others = [int(each.read_text()) for each in Path("ports").iterdir() if each.name != word]
        Path("ports", word).write_text(f"{max(others) + 1}\n")
    elif manner == "is interrupted" and is_first:  # The next holders share its branch.
        sys.exit(75)
    _pass_traps(folder, "build", task["ref"])


def review(folder):
    task = json.load(sys.stdin)
    _pass_traps(folder, "review", task["ref"])
    if task["title"].startswith("is added to"):  # Someone pushes what no reviewer sees.
        unseen = _git("commit-tree", "-p", "HEAD", "-m", "Unseen", "HEAD^{tree}")
        subprocess.run(["git", "push", "-q", "origin", f"{unseen}:refs/heads/{task['branch']}"])
    is_sloppy = "+TODO" in _git("diff", task["base_commit"], "HEAD")
    verdict = ["--request-changes", "--note=Finish it."] if is_sloppy else ["--approve"]
    command = ["review", task["ref"], *verdict, "--commit", _git("rev-parse", "HEAD")]
    done = subprocess.run([sys.executable, "-P", "-m", "dibs", *command])
    sys.exit(done.returncode and 75)


def check(folder):
    sys.exit(not _is_green())


def check_a_merge(folder):
    commit, subject = _git("log", "-1", "--format=%H %s").split(" ", 1)
    passed = _is_green() and not _git("status", "--porcelain")
    _pass_traps(folder, "check", subject)
    with (folder / "checks.jsonl").open("a") as checks:
        checks.write(json.dumps({"commit": commit, "passed": passed, "at": time.time()}) + "\n")
    sys.exit(not passed)


def after_a_push_to_main(folder):
    _pass_traps(folder, "push", _git("log", "-1", "--format=%s", "main"))


def _is_green():
    ports = [each.read_text() for each in Path("ports").iterdir()]
    texts = [each.read_text() for each in (Path("menu"), *Path("work").iterdir())]
    return len(ports) == len({*ports}) and not any(t.startswith(("RED", "<<<")) for t in texts)


def _pass_traps(folder, point, about):
    machine, ref = Path.home().parent.name, re.search(r"SHOP-\d+", about)
    for trap in folder.glob(f"traps/{point}-*.set") if ref else ():
        with suppress(FileNotFoundError):  # Another was quicker.
            sprung = trap.rename(trap.with_suffix(f".{machine}.{ref[0]}"))
            while sprung.exists():
                time.sleep(0.1)


def _git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True).strip()


if __name__ == "__main__":
    globals()[sys.argv[2]](Path(sys.argv[1]))
