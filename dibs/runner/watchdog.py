"""Stands in for a runner that is killed or frozen, so that two agents never work on one task.

`watchdog PID` has the command's environment, and reads the runner's pulse on standard input.
"""

import os
import select
import signal
import sys

from dibs.runner import groups

RUNNING, PAUSED = b"r", b"p"
SILENCE_SECONDS = 1


def watch(leader: int) -> None:
    state = RUNNING
    while True:
        if select.select([0], [], [], SILENCE_SECONDS if state == RUNNING else None)[0]:
            if not (pulse := os.read(0, 4096)):
                break
            state = pulse[-1:]
        elif _is_held_by_another():
            break
    if state == PAUSED:
        groups.send(groups.groups_of(leader), signal.SIGKILL)
    else:
        groups.stop(leader)


def _is_held_by_another() -> bool:
    from dibs.client import Client, DibsError  # Seldom needed, and this starts for every task.

    try:
        with Client(timeout=5, retries=0) as client:
            holder = client.get_task(os.environ["DIBS_TASK_ID"])["holder"]
    except DibsError:
        return False
    return holder is not None and holder["session_id"] != client.session_id


if __name__ == "__main__":
    watch(int(sys.argv[1]))
