"""The board, the digest and an agent's page count and credit the same work."""

import random
import re
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps

from claims.sweep import sweep
from holds.credit import builders_of
from holds.models import Hold
from tests.pages.looking import text_of
from tests.support.api import Refused
from tests.support.beat import run_upkeep
from tests.support.factories import make_api
from tracker.models import Issue

pytestmark = pytest.mark.usefixtures("clock")
TALLIED = ("done", "failed", "expired")


def done(api):
    return [(item["target"], item["kind"], item["agent"]) for item in api.get_digest()["done"]]


def credited(api):
    (item,) = api.get_digest()["waiting"]
    builder = builders_of(Issue.objects.all()).get(Issue.objects.get().pk)
    assert (item["agent"], item["note"]) == (
        (builder.agent.name, builder.last_word or None) if builder else (None, None)
    )
    return item["agent"], item["note"]


@pytest.mark.on_both
def test_the_builder_is_credited_and_not_who_held_it_before_or_since(clock, boss, alpha, beta):
    alpha.update(alpha.claim_task(task_id=boss.pool_issue())["lease"], "release", note="Too hard")
    clock.advance(minutes=1)
    boss.update_issue(ref="WEB-1", status="in_review")
    assert credited(boss) == (None, None)

    boss.update_issue(ref="WEB-1", status="open")
    claim = beta.start_work(target="WEB-1")["claim"]
    beta.work(claim, "update", note="Looking")
    beta.work(claim, "update", note="Built it")
    beta.update_issue(ref="WEB-1", status="in_review")
    assert credited(boss) == ("beta", "Built it")

    clock.advance(minutes=1)
    beta.work(claim, "release")
    alpha.start_work(target="WEB-1")
    assert credited(boss) == ("beta", "Built it")


@pytest.mark.parametrize("ending", ["abandoned", "released", "released with its commit"])
def test_a_late_merge_is_done_once_when_it_is_merged(clock, ana, boss, alpha, ending):
    claim = alpha.start_work(target=boss.pool_issue().removeprefix("bug:"))["claim"]
    if ending != "abandoned":
        alpha.work(claim, "release", **({"commit": "abc"} if "commit" in ending else {}))
    clock.advance(days=3)
    for _ in range(2):
        alpha.work(claim, "merged", commit="abc")
    assert done(boss) == [("WEB-1", "merged", "alpha")]
    for path in ("/agents/alpha", "/board", "/issues/WEB-1"):
        assert "Merged late" in text_of(ana.get(path))


def test_an_upgrade_dates_earlier_late_merges_from_the_logs(clock, boss, alpha):
    for ending in ("release", "complete"):
        claim = alpha.start_work(target=boss.pool_issue().removeprefix("bug:"))["claim"]
        alpha.work(claim, ending)
        clock.advance(hours=1)
        alpha.work(claim, "merged", commit=ending)
    counted = boss.get_digest()["done"]
    Hold.objects.update(merged_late_at=None)
    import_module("holds.migrations.0006_late_merges").date_late_merges(apps, None)
    assert boss.get_digest()["done"] == counted and len(counted) == 2


def test_a_row_shows_its_holders_last_note(ana, boss, alpha):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    alpha.update(lease, "heartbeat", note="Looking")
    alpha.update(lease, "complete", note="Fixed it")
    for path in ("/digest", "/agents/alpha"):
        assert "Fixed it" in (shown := text_of(ana.get(path))) and "Looking" not in shown


def test_a_lease_and_the_claim_around_it_are_one_piece_of_work(clock, boss, alpha):
    task = boss.pool_issue()
    claim = alpha.start_work(target="WEB-1")["claim"]
    alpha.update(alpha.claim_task(task_id=task)["lease"], "complete")
    clock.advance(minutes=5)
    alpha.work(claim, "merged", commit="abc")
    assert done(boss) == [(task, "completed", "alpha")]


def test_deleted_work_is_counted_and_not_linked(ana, boss, alpha):
    alpha.update(alpha.claim_task(task_id=boss.pool_issue())["lease"], "complete")
    for _ in range(2):
        claim = alpha.start_work(target=boss.pool_issue().removeprefix("bug:"))["claim"]
        alpha.report_claim_usage(claim_id=claim["claim_id"], cost_usd=1)
        alpha.work(claim, "complete")
    boss.delete_issue(ref="WEB-1")
    boss.delete_issue(ref="WEB-2")
    deleted = {item["target"]: item["deleted"] for item in boss.get_digest()["done"]}
    assert deleted == {"bug:WEB-1": True, "WEB-2": True, "WEB-3": False}
    for path in ("/digest", "/agents/alpha", "/board", "/costs"):
        assert set(re.findall(r'href="/issues/(WEB-\d)', ana.get(path).text)) <= {"WEB-3"}


def test_the_digest_pages_through_all_of_a_list(ana, boss, alpha, monkeypatch):
    monkeypatch.setattr("pages.digest.MAX_ROWS", 15)
    for _ in range(21):
        boss.create_issue(project="WEB", title="Built", status="in_review")
    assert 'href="?only=waiting">Show all 21' in ana.get("/digest").text
    pages = [ana.get(f"/digest?only=waiting&page={number}") for number in (1, 2)]
    assert ["Next" in text_of(page) for page in pages] == [True, False]
    assert "16–21 of 21" in text_of(pages[1])
    listed = re.findall(r"WEB-\d+", " ".join(map(text_of, pages)))
    assert listed == [f"WEB-{number}" for number in range(21, 0, -1)]


class History:
    """Random calls by three agents. Beside the server it keeps its own list of finished work."""

    def __init__(self, seed, clock, boss, agents):
        self.random, self.clock, self.boss, self.agents = random.Random(seed), clock, boss, agents
        self.refs, self.leases, self.claims = [], [], []
        self.finished, self.counted = [], set()

    def step(self):
        self.clock.advance(minutes=self.random.choice([1] * 30 + [20, 20, 600, 3_000]))
        steps = [self.lease, self.end_lease, self.claim, self.end_claim] * 3
        steps += [self.file, self.intervene, run_upkeep, sweep]
        with suppress(Refused):
            (self.random.choice(steps) if self.refs else self.file)()

    def file(self):
        self.refs.append(self.boss.pool_issue().removeprefix("bug:"))

    def lately(self, among):
        return self.random.choice(among[-3:])

    def lease(self):
        agent, source = (
            self.random.choice(self.agents),
            self.random.choice(["bug"] * 3 + ["review"]),
        )
        if lease := agent.claim_next_task(source=source)["lease"]:
            self.leases.append((agent, lease))
        elif source == "bug":
            self.file()

    def claim(self):
        if self.random.random() < 0.5:
            self.file()
        agent = self.random.choice(self.agents)
        claim = agent.start_work(target=self.lately(self.refs))["claim"]
        self.claims.append((agent, claim))

    def end_lease(self):
        if not self.leases:
            return
        agent, lease = self.lately(self.leases)
        source, _, ref = lease["task_id"].partition(":")
        if self.random.random() < 0.4:
            agent.update(lease, "release", failed=self.random.random() < 0.5)
        elif source == "review":
            verdict = self.random.choice(["approve", "request_changes"])
            agent.review_issue(ref=ref, generation=lease["generation"], verdict=verdict, note="So")
            self.finish(agent, (lease["task_id"], lease["generation"]))
        else:
            reply = agent.update(lease, "complete")
            if not reply["already_done"]:
                self.finish(agent, (lease["task_id"], lease["generation"]))
                if claim := self.boss.get_issue(ref=ref)["claim"]:
                    self.counted.add(claim["claim_id"])

    def end_claim(self):
        if not self.claims:
            return
        agent, claim = self.lately(self.claims)
        action = self.random.choice(["merged", "merged", "complete", "release", "failure"])
        commit = {"commit": f"{self.random.getrandbits(40):010x}"} if action == "merged" else {}
        reply = agent.work(claim, action, note="Said", **commit)
        if action == "merged" or (action == "complete" and not reply["already_done"]):
            self.finish(agent, claim["claim_id"])

    def finish(self, agent, hold):
        if hold not in self.counted:
            self.counted.add(hold)
            self.finished.append((agent.agent.name, self.clock.now))

    def intervene(self):
        ref = self.lately(self.refs)
        if self.random.random() < 0.2:
            self.boss.delete_issue(ref=ref)
        else:
            self.boss.update_issue(ref=ref, status=self.random.choice(Issue.Status.values))

    def done_since(self, since):
        return Counter(name for name, at in self.finished if at >= since)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_every_page_counts_a_random_history_alike(seed, clock, ana, boss, alpha, beta):
    boss.update_project(project="WEB", agent_review=seed % 2 == 1)
    agents = [alpha, beta, make_api(name="gamma")]
    history = History(seed, clock, boss, agents)
    for _ in range(8):
        for _ in range(30):
            history.step()
        ana.force_login(boss.agent.member.user, "django.contrib.auth.backends.ModelBackend")
        way, day = ana.get("/board").context["way"], ana.get("/digest").context["digest"]
        assert (way.done, way.landed) == (day["totals"]["done"], day["landed_count"])
        assert way.done == len(boss.get_digest(limit=100)["done"])

        week = ana.get("/digest?last=7d").context["digest"]
        by_agent = {row["agent"]: row for row in week["agents"]}
        calls = history.done_since(clock.now - timedelta(days=7))
        for name in (agent.agent.name for agent in agents):
            record = ana.get(f"/agents/{name}").context["record"]
            assert record == {
                outcome: by_agent.get(name, {}).get(outcome, 0) for outcome in TALLIED
            }
            assert record["done"] == calls[name]
    assert len(history.finished) > 5
