"""The demo's past three days, written by the real operations on a clock that is set back.

A claim takes 15 minutes to turn idle and two days to be abandoned, and nobody would wait for that.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from config.operations import OPERATIONS
from dibs.server.demo import output, samples
from inbox.digest.history import sample as sample_pool
from operations.runner import perform
from workspaces import keys, membership, operators
from workspaces.actors import Actor
from workspaces.models import User, Workspace


class Agent:
    """Calls operations by name, in this process, with an agent's key."""

    def __init__(self, name: str, key: str) -> None:
        self.key = key
        self.holder = {"session_id": samples.session_of(name), "client": samples.AGENTS[name][1]}

    def __call__(self, operation: str, /, **arguments: Any) -> Any:
        op = OPERATIONS[operation]
        holder = {name: value for name, value in self.holder.items() if name in op.validator.fields}
        return perform(op, keys.authenticate(f"Bearer {self.key}"), holder | arguments)

    def start(self, target: str) -> int:
        return self("start_work", target=target, branch=f"sim/{target.lower()}")["claim"][
            "claim_id"
        ]

    def attempt(self, ref: str, **outcome: Any) -> None:
        self("update_task_lease", **self._work_on(f"bug:{ref}"), **outcome)

    def review(self, ref: str, verdict: str = "approve", note: str = samples.APPROVAL) -> None:
        generation = self._work_on(f"review:{ref}")["generation"]
        self("review_issue", ref=ref, generation=generation, verdict=verdict, note=note)

    def land(self, ref: str) -> None:
        generation = self("claim_task", task_id=f"merge:{ref}")["lease"]["generation"]
        self("confirm_merge", ref=ref, generation=generation, commit=samples.commit(ref, "merge"))

    def _work_on(self, task_id: str) -> dict[str, Any]:
        lease = self("claim_task", task_id=task_id)["lease"]
        quoted = {"task_id": lease["task_id"], "generation": lease["generation"]}
        self("append_log", **quoted, offset=0, text="".join(output.STEPS))
        totals = output.usage(self.holder["client"], lease["task_id"], len(output.STEPS))
        self("report_usage", **quoted, **totals)
        return quoted


def write_history(password: str) -> dict[str, str]:
    """Fill an empty database, and return each agent's key."""
    with _ago(hours=72):
        secrets = _people_and_keys(password)
        agents = {name: Agent(name, key) for name, key in secrets.items()}
        _projects(agents[samples.LEAD])
    _tests(agents[samples.LEAD])
    _bugs(agents)
    _on_their_way(agents)
    _claims_left_behind(agents)
    return secrets


@contextmanager
def _ago(**time: float) -> Iterator[None]:
    real_now = timezone.now
    timezone.now = lambda: real_now() - timedelta(**time)
    try:
        with transaction.atomic():
            yield
    finally:
        timezone.now = real_now


def _people_and_keys(password: str) -> dict[str, str]:
    server = Actor.server(Workspace.objects.create(slug="demo", name=samples.WORKSPACE))
    for name, role in samples.PEOPLE.items():
        user = User.objects.create_user(name, password=password if name == samples.OWNER else None)
        membership.add(server, user, role)
    operators.appoint(User.objects.get(username=samples.OWNER))
    secrets = {}
    for name, (person, _) in samples.AGENTS.items():
        key = {"agent": name, "user": person, "scope": "manage" if name == samples.LEAD else "work"}
        secrets[name] = perform(OPERATIONS["create_key"], server, key)["secret"]
    return secrets


def _projects(lead: Agent) -> None:
    for key, name in samples.PROJECTS.items():
        about = "**Sample data.** The agents at work here are simulated."
        lead("create_project", key=key, name=name, description=about, lead=samples.OWNER)
        lead("update_project", project=key, agent_review=key in samples.REVIEWED_BY_AGENTS)
    lead("update_settings", **samples.BUDGETS)
    lead("create_initiative", name="Sample launch", projects=list(samples.PROJECTS))


def _tests(lead: Agent) -> None:
    with _ago(hours=70):
        cases = [
            lead("create_case", **samples.case(number), spec=f"tests/test_sample.py::test_{number}")
            for number in range(6)
        ]
        for case in cases:
            lead("record_test_result", ref=case["ref"], status="passed")
    with _ago(hours=50):
        lead("record_test_result", ref=cases[0]["ref"], **samples.failure(1))
        lead("triage_failure", ref=cases[0]["ref"], failure_kind="flaky")
        lead("record_test_result", ref=cases[0]["ref"], status="passed", flaky=True)
        lead("update_case", ref=cases[3]["ref"], needs_reverify=True)
    with _ago(hours=3):
        for region in samples.TAX_REGIONS:
            fields = {"title": f"Tax is right for {region}", "feature": "Tax", "priority": "low"}
            case = lead("create_case", project="SHOP", **fields)
            lead("record_test_result", ref=case["ref"], status="failed", message=samples.OUTAGE)


def _bugs(agents: dict[str, Agent]) -> None:
    refs = []
    for number in range(10):
        with _ago(hours=60 - 3 * number):
            refs.append(agents[samples.LEAD]("create_issue", **samples.bug(number))["ref"])
    _earlier_nights(agents)
    _a_days_work(agents)
    with _ago(hours=2):
        question = "Should a second coupon be refused, or replace the first?"
        agents["sim-patcher"].attempt(refs[3], action="release", question=question)
    with _ago(minutes=50):
        agents["sim-fixer"].attempt(refs[4], action="complete", note="Uses the buyer's time zone.")


def _earlier_nights(agents: dict[str, Agent]) -> None:
    """So that the chart of costs has several days."""
    lead = agents[samples.LEAD]
    for number, hours in enumerate((69, 64, 51, 46, 41, 33, 28), start=5):
        with _ago(hours=hours):
            ref = lead("create_issue", **samples.bug(number))["ref"]
            _finish(agents, agents["sim-fixer"], ref)


def _a_days_work(agents: dict[str, Agent]) -> None:
    """Six bugs come and go, and the pool is sampled as beat would, for the digest."""
    lead = agents[samples.LEAD]
    for number, hours in enumerate(range(23, 0, -4), start=10):
        fixer = agents[("sim-fixer", "sim-patcher")[number % 2]]
        with _ago(hours=hours + 1):
            ref = lead("create_issue", **samples.bug(number))["ref"]
            sample_pool()
        with _ago(hours=hours):
            _finish(agents, fixer, ref)
            sample_pool()


def _finish(agents: dict[str, Agent], fixer: Agent, ref: str) -> None:
    fixer.attempt(ref, **samples.handed_in(ref))
    if ref.partition("-")[0] in samples.REVIEWED_BY_AGENTS:
        agents["sim-reviewer"].review(ref)
        agents["sim-lander"].land(ref)
    else:
        agents[samples.LEAD]("update_issue", ref=ref, status="done")


def _on_their_way(agents: dict[str, Agent]) -> None:
    """Two issues in review and two approved. One has been round twice, and has a thread."""
    lead, fixer, reviewer = agents[samples.LEAD], agents["sim-fixer"], agents["sim-reviewer"]
    with _ago(minutes=45):
        refs = [lead("create_issue", **samples.bug(number))["ref"] for number in range(16, 20)]
        lead("add_comment", target=refs[0], text="Support has had three reports of this today.")
    with _ago(minutes=35):
        fixer("add_comment", target=refs[0], text="I can reproduce it with two tabs open.")
        for ref in refs:
            fixer.attempt(ref, **samples.handed_in(ref))
    with _ago(minutes=25):
        reviewer.review(refs[0], "request_changes", samples.CHANGES)
    with _ago(minutes=15):
        fixer.attempt(refs[0], **samples.handed_in(refs[0], 2))
    with _ago(minutes=8):
        for ref in refs[:2]:
            reviewer.review(ref)


def _claims_left_behind(agents: dict[str, Agent]) -> None:
    with _ago(hours=55):
        agents["sim-porter"].start("DOCS")
    with _ago(hours=2):
        claim = agents["sim-merger"].start("OPS")
        agents[samples.LEAD]("request_release", claim_id=claim, reason="The plan has changed.")
    with _ago(minutes=40):
        claim = agents["sim-builder"].start("FIND")
        agents["sim-builder"]("update_work", claim_id=claim, action="plan", phases=samples.PHASES)
        question = "Should a search match the names of brands too?"
        agents["sim-builder"]("add_comment", target="FIND", text=question, question=True)
    with _ago(minutes=6):
        claim = agents["sim-porter"].start("APP")
        note = "The rebase stopped on a conflict in sync/queue.py."
        agents["sim-porter"]("update_work", claim_id=claim, action="failure", note=note)
