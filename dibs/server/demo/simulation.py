"""Simulated agents: generators that call the API, and yield the seconds to their next step."""

import itertools
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from dibs.client import Client, DibsError, types
from dibs.server.demo import output, runners, samples

Steps = Iterator[float]
SECONDS_AFTER_A_REFUSAL = 10
FREE_TASKS_PER_SOURCE = 2
LEASE_SECONDS = (60, 90, 120, 180, 240)
WORKERS: dict[str, types.Source] = {
    "sim-fixer": "bug",
    "sim-patcher": "bug",
    "sim-runner": "assignment",
    "sim-author": "spec_gap",
    "sim-triager": "failure_triage",
}


@contextmanager
def simulated_agents(url: str, keys: dict[str, str]) -> Iterator[None]:
    def agent(name: str) -> Client:
        client = samples.AGENTS[name][1]
        return Client(
            url, keys[name], session_id=samples.session_of(name), client=client, retries=0
        )

    lead = agent(samples.LEAD)
    routines: list[Callable[[], Steps]] = [
        partial(supply_work, lead, itertools.count(10)),
        partial(accept, lead),
        partial(work, agent("sim-reviewer"), "review"),
        partial(land, agent("sim-lander")),
        partial(build, agent("sim-builder"), "SHOP"),
        partial(integrate, agent("sim-merger"), "PAY"),
        partial(be_asked_to_stop, agent("sim-porter"), "MAIL", lead),
        partial(runners.stand_behind, agent("sim-fixer"), "build-1", "claude"),
        partial(runners.stand_behind, agent("sim-patcher"), "build-2", "codex"),
        partial(runners.back_off, agent("sim-runner"), "qa-laptop"),
        *(partial(work, agent(name), source) for name, source in WORKERS.items()),
    ]
    stopping = threading.Event()
    for routine in routines:
        threading.Thread(target=_repeat, args=(routine, stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _repeat(routine: Callable[[], Steps], stopping: threading.Event) -> None:
    while not stopping.is_set():
        # The visitor may revoke, close or delete anything; the agent then starts over.
        with suppress(DibsError):
            for seconds in routine():
                if stopping.wait(seconds):
                    return
            continue
        stopping.wait(SECONDS_AFTER_A_REFUSAL)


def supply_work(lead: Client, numbers: Iterator[int]) -> Steps:
    """Keep some of each source in the inbox."""
    for source in dict.fromkeys(WORKERS.values()):
        free = lead.call("list_agent_inbox", source=source)["tasks"]
        for number in itertools.islice(numbers, max(0, FREE_TASKS_PER_SOURCE - len(free))):
            if source == "bug":
                lead.call("create_issue", **samples.bug(number))
                continue
            spec = {} if source == "spec_gap" else {"spec": f"tests/test_sample.py::test_{number}"}
            ref = lead.call("create_case", **samples.case(number), **spec)["ref"]
            if source == "assignment":
                lead.call("assign_case", ref=ref, assignee="any_agent")
            elif source == "failure_triage":
                lead.call("record_test_result", ref=ref, **samples.failure(number))
    yield 3


def accept(lead: Client) -> Steps:
    """Accept the work that no agent reviews, but leave the newest for the visitor."""
    yield 20
    waiting = [
        issue
        for key in samples.PROJECTS
        if key not in samples.REVIEWED_BY_AGENTS
        for issue in lead.call("list_issues", project=key, status="in_review")["items"]
    ]
    for issue in sorted(waiting, key=lambda issue: issue["updated_at"])[:-1]:
        lead.call("update_issue", ref=issue["ref"], status="done")


def work(agent: Client, source: types.Source) -> Steps:
    ttl_seconds = random.choice(LEASE_SECONDS)
    if grant := agent.claim_next_task(source=source, ttl_seconds=ttl_seconds):
        lease = grant["lease"]
        pace = random.uniform(3, 5 if source == "review" else 12)
        for step in range(len(output.STEPS)):
            agent.append_log(lease, *output.addition(step))
            agent.report_usage(lease, **output.usage(agent.client, lease["task_id"], step + 1))
            yield pace
            agent.update_task_lease(lease, "heartbeat")
        luck = random.random()
        if luck < 0.08:
            yield ttl_seconds  # A crash: the lease runs out by itself.
        elif luck < 0.2:
            agent.update_task_lease(lease, "release", failed=True, note="Could not reproduce it.")
        else:
            _finish(agent, source, grant["task"].get("case") or grant["task"]["ref"], lease)
    yield 2


def _finish(agent: Client, source: str, ref: str, lease: types.Lease) -> None:
    if source == "bug":
        work = samples.handed_in(ref, lease["generation"])
        agent.call_on(lease, "update_task_lease", {"task_id": lease["task_id"], **work})
    elif source == "review":
        approves = random.random() < 0.8
        verdict = "approve" if approves else "request_changes"
        note = samples.APPROVAL if approves else samples.CHANGES
        agent.call_on(lease, "review_issue", {"ref": ref, "verdict": verdict, "note": note})
    elif source == "assignment":
        agent.record_test_result(ref, "passed", lease)
    elif source == "spec_gap":
        agent.attach_spec(ref, f"tests/test_{ref.lower().replace('-', '_')}.py", lease)
    else:
        agent.triage_failure(ref, "environment", lease)


def land(agent: Client) -> Steps:
    if grant := agent.claim_next_task(source="merge", ttl_seconds=120):
        yield random.uniform(20, 30)
        lease, ref = grant["lease"], grant["task"]["ref"]
        if random.random() < 0.15:
            problem = {"problem": "conflict", "note": samples.CONFLICT}
            agent.call_on(lease, "report_landing", {"task_id": lease["task_id"], **problem})
        else:
            merge = {"ref": ref, "commit": samples.commit(ref, "merge")}
            agent.call_on(lease, "confirm_merge", merge)
    yield 2


def build(agent: Client, project: str) -> Steps:
    claim = agent.start_work(project, branch=f"sim/{project.lower()}")["claim"]
    _report_changes(agent, project)
    for phase in samples.PHASES:
        agent.update_work(claim, "plan", phases=samples.PHASES, phase=phase)
        for _ in range(4):
            yield 10
            agent.update_work(claim, "edit")
        agent.update_work(claim, "update", note=f"Finished the phase “{phase}”.")


def integrate(agent: Client, project: str) -> Steps:
    claim = agent.start_work(project, branch=f"sim/{project.lower()}")["claim"]
    _report_changes(agent, project)
    agent.update_work(claim, "integrating")
    yield 90
    agent.update_work(claim, "merged", commit=f"{random.getrandbits(160):040x}")


def _report_changes(agent: Client, project: str) -> None:
    work = {"footprint": samples.footprint(project), "branch": f"sim/{project.lower()}"}
    agent.call("report_footprint", session_id=agent.session_id, **work)


def be_asked_to_stop(agent: Client, project: str, lead: Client) -> Steps:
    claim = agent.start_work(project, branch=f"sim/{project.lower()}")["claim"]
    lead.call("request_release", claim_id=claim["claim_id"], reason="Another team takes this over.")
    yield 50
    agent.update_work(claim, "release", note="Pushed what there is.")
