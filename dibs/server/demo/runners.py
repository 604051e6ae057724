"""Simulated runners, which report as `dibs run` does."""

from collections.abc import Iterator
from functools import partial

from dibs.client import Client

REPORT_EVERY_SECONDS = 3
PAUSE_SECONDS = 300
LIMIT = "Gemini CLI has reached its usage limit."


def stand_behind(agent: Client, machine: str, program: str) -> Iterator[float]:
    """Report what a simulated agent holds, as the runner that started it would."""
    held: set[str] = set()
    completed = 0
    while True:
        leases = agent.list_holds(session_id=agent.session_id)["leases"]
        earlier, held = held, {lease["task_id"] for lease in leases}
        for task_id in earlier - held:
            completed += any(a["state"] == "completed" for a in agent.get_task(task_id)["attempts"])
        state = "working" if held else "waiting"
        _report(agent, machine, program, state=state, task_ids=list(held), completed=completed)
        yield REPORT_EVERY_SECONDS


def back_off(agent: Client, machine: str) -> Iterator[float]:
    report = partial(_report, agent, machine, "gemini", state="backing_off", agents=4, completed=11)
    for seconds in range(PAUSE_SECONDS, 0, -REPORT_EVERY_SECONDS):
        report(reason=LIMIT, retry_in_seconds=seconds)
        yield REPORT_EVERY_SECONDS


def _report(agent: Client, machine: str, program: str, **said: object) -> None:
    about = {"runner_id": f"sim-{machine}", "machine": machine, "client": program, "source": "bug"}
    agent.call("report_runner", **about, **said)
