"""A night on a moved clock: 20 agents, 500 issues, crashes, hopeless work and an outage."""

import random
from collections import Counter
from io import BytesIO
from ipaddress import ip_network

import pytest

from config.operations import OPERATIONS
from operations.fields import stamp
from operations.runner import perform
from tests.support.api import Api
from tests.support.beat import run_upkeep
from tests.support.factories import make_api
from tests.support.receiver import Receiver, send_due
from tests.unattended.reports import report
from workspaces import keys

AGENTS, ISSUES, HOPELESS, TESTS = 20, 500, 12, 200
OUTAGE_AT, CRASHES, SENT_BACK = 10, 0.04, 0.02


class Direct(Api):
    """Runs the same operations without HTTP, which the night has no need to test again."""

    def __init__(self, api):
        super().__init__(api.key, api.agent)
        self.actor = keys.authenticate(f"Bearer {api.key}")

    def call(self, operation, /, file=None, **arguments):
        op = OPERATIONS[operation]
        session = {"session_id": self.session_id} if "session_id" in op.validator.fields else {}
        return perform(op, self.actor, session | arguments, file and BytesIO(file))


class Night:
    """Keeps its own account of what happened, to hold the server's answers against."""

    def __init__(self, boss):
        self.boss, self.dice = Direct(boss), random.Random(6)
        self.agents = [Direct(make_api()) for _ in range(AGENTS)]
        refs = [f"WEB-{n}" for n in range(1, ISSUES + 1)]
        self.blockers = {
            ref: self.dice.sample(refs[:at], 2) if at > 50 and self.dice.random() < 0.3 else []
            for at, ref in enumerate(refs)
        }
        self.hopeless = set(self.dice.sample(refs, HOPELESS))
        self.working, self.in_review, self.accepted = {}, [], set()
        self.finished, self.failed, self.sent_back, self.crashes = (
            Counter(),
            Counter(),
            Counter(),
            0,
        )

    def file_issues(self):
        priorities = ["critical", "high", "medium", "low"]
        lines = [
            f'{ref},A fault,{self.dice.choice(priorities)},"{",".join(blockers)}"'
            for ref, blockers in self.blockers.items()
        ]
        file = "\n".join(["ID,Title,Priority,Blocked by", *lines]).encode()
        assert self.boss.import_issues(project="WEB", file=file, pool=True)["created"] == ISSUES

    def take_work(self, agent):
        if lease := agent.claim_next_task()["lease"]:
            ref = lease["task_id"].partition(":")[2]
            assert self.accepted.issuperset(self.blockers.get(ref, ())), f"{ref} is blocked"
            assert self.failed[ref] < 3, f"{ref} was tried after its third failure"
            assert ref not in [held for held, _ in self.working.values()], f"{ref} is held"
            self.working[agent] = ref, lease

    def end_work(self, agent):
        ref, lease = self.working.pop(agent)
        if self.dice.random() < CRASHES:
            self.crashes += 1
            agent.session_id = f"restart {self.crashes}"
        elif ref in self.hopeless:
            self.failed[ref] += 1
            agent.update(lease, "release", failed=True)
        elif ref in self.blockers:
            self.finished[ref] += 1
            agent.update(lease, "complete")
            self.in_review.append(ref)
        else:
            self.finished[ref] += 1
            verdict = {"failure_kind": "environment", "generation": lease["generation"]}
            assert agent.triage_failure(ref=ref, **verdict)["triaged"] == TESTS

    def review(self):
        while self.in_review:
            ref = self.in_review.pop()
            if self.dice.random() < SENT_BACK:
                self.sent_back[ref] += 1
                self.boss.send_back_issue(ref=ref, note="Add a test")
            else:
                self.accepted.add(ref)
                self.boss.update_issue(ref=ref, status="done")

    def possible(self):
        found = set()
        for ref, blockers in self.blockers.items():
            if ref not in self.hopeless and found.issuperset(blockers):
                found.add(ref)
        return found


@pytest.mark.only_on("sqlite")
@pytest.mark.timeout(900)
@pytest.mark.slow
def test_a_night_alone(settings, clock, boss):
    night, dusk, quiet_rounds, rounds = Night(boss), clock.now, 0, 0
    night.file_issues()
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with Receiver() as receiver:
        boss.create_webhook(url=receiver.url, events=["task.parked"])
        while quiet_rounds < 3:  # longer than any cool-down or lease
            rounds += 1
            assert rounds < 72, "the work was not over in twelve hours"
            if rounds == OUTAGE_AT:
                boss.upload_report(project="WEB", file=report(range(TESTS)))
            for agent in night.dice.sample(night.agents, AGENTS):
                night.take_work(agent)
                if agent not in night.working:
                    break
            quiet_rounds = 0 if night.working else quiet_rounds + 1
            clock.advance(minutes=10)
            night.review()
            for agent in list(night.working):
                night.end_work(agent)
            run_upkeep()
            send_due()

    possible = night.possible()
    reached = {ref for ref in night.hopeless if possible.issuperset(night.blockers[ref])}
    assert night.crashes and night.sent_back and len(possible) < ISSUES - HOPELESS
    assert night.accepted == possible
    assert night.finished - night.sent_back == Counter([*possible, "WEB-G1"])
    assert night.failed == dict.fromkeys(reached, 3)
    alerts = Counter(event["data"]["target"] for event in receiver.events())
    assert alerts == {f"bug:{ref}": 1 for ref in reached}
    assert boss.inbox() == []
    assert boss.get_digest(since=stamp(dusk))["totals"] == {
        "done": night.finished.total(),
        "failed": night.failed.total(),
        "expired": night.crashes,
        "waiting": len(reached),
    }
