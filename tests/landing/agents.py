"""The scripted builder and reviewer of the whole loop. An issue's title says what it changes."""

import json
import re
import subprocess
import sys
from pathlib import Path


def build(task):
    number, manner = task["ref"].removeprefix("WEB-"), task["title"]
    feature = Path("features", number)
    is_first = not feature.exists()
    feature.write_text("TODO\n" if is_first and manner == "is sloppy" else "finished\n")
    if manner == "edits the menu":  # All on one line, so two at once conflict.
        entries = {*re.findall(r"item-\d+", Path("menu").read_text()), f"item-{number}"}
        Path("menu").write_text(" ".join(sorted(entries)) + "\n")
    elif manner == "takes a port":  # The next free one, so two at once fail together.
        others = [int(each.read_text()) for each in Path("ports").iterdir() if each.name != number]
        Path("ports", number).write_text(f"{max(others) + 1}\n")
    elif manner == "is hopeless":
        Path("ports", number).write_text(Path("ports/web").read_text())


def review(task):
    diff = subprocess.check_output(["git", "diff", task["base_commit"], "HEAD"], text=True)
    verdict = ["--request-changes", "--note=Finish it."] if "+TODO" in diff else ["--approve"]
    subprocess.run(
        [sys.executable, "-P", "-m", "dibs", "review", task["ref"], *verdict], check=True
    )


if __name__ == "__main__":
    task = json.load(sys.stdin)
    (review if task["source"] == "review" else build)(task)
