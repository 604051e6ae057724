"""A scripted agent. An issue's title says how its first attempt goes wrong.

`agent.py WEATHER`: files in that folder say whether to dawdle, and whether the provider is down.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MANNERS = (
    *("is right", "crashes", "commits by itself", "leaves red work", "hangs", "is sent back"),
    *("completes red work by itself", "is hopeless"),
)


def main(weather):
    task = json.load(sys.stdin)
    number = task["ref"].rpartition("-")[2]
    has_failed = any(attempt["failed"] for attempt in task["attempts"])
    manner = "is right" if has_failed and task["title"] != "is hopeless" else task["title"]

    is_red = "red work" in manner or manner == "is hopeless"
    mark = f"edit-{number}-{os.urandom(4).hex()}"
    Path(f"shop/discount_{number}.py").write_text(
        f"def price(cents):\n    return cents {'+' if is_red else '-'} {number}\n"
    )
    with Path(f"shop/discount_{number}.md").open("a") as notes:
        notes.write(f"{mark}\n")
    print(f"Made {mark}", flush=True)

    while (weather / "slow").exists():
        time.sleep(0.1)
    if (weather / "limit").exists():
        sys.exit(75)
    match manner:
        case "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hangs":
            time.sleep(3600)
        case "commits by itself":
            subprocess.run(["git", "add", "-A"], check=True)
            subprocess.run(["git", "commit", "-qm", f"Add discount {number}"], check=True)
        case "completes red work by itself":
            subprocess.run([sys.executable, "-P", "-m", "dibs", "complete", task["task_id"]])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
