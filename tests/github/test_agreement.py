"""Random changes on both sides, with deliveries lost, repeated and out of order."""

import random
from contextlib import suppress

import pytest

from hosting import verify
from tests.github.repository import PEOPLE
from tests.github.stand_in import DROP_REPLY
from tests.support.api import Refused
from tracker.models import Comment, Issue

STEPS = 90


class World:
    def __init__(self, seed, web, agents):
        self.random, self.web, self.agents = random.Random(seed), web, agents
        self.boss, self.github, self.repo = web.boss, web.github, web.github.repo
        self.repo.names_parents = seed % 3 > 0
        self.github.page_size = self.random.choice([3, 100])
        self.undelivered, self.leases = [], []

    def step(self):
        self.repo.step = self.random.choice([0, 0, 1, 200])
        kinds = [self.on_issue] * 6 + [self.on_links, self.on_comments, self.on_pulls] * 2
        kinds += [self.in_dibs] * 5 + [self.deliver] * 4 + [self.sync] * 3 + [self.rename]
        with suppress(IndexError, Refused):  # There was nothing to do it to, or it was not allowed.
            self.random.choice(kinds)()

    def on_issue(self):
        repo, choose = self.repo, self.random.choice
        if len(repo.issues()) < 3 or self.random.random() < 0.2:
            repo.open(labels=["agent"] * choose([0, 1, 1]))
            return
        issue = choose(repo.issues())
        number, is_open = issue.number, issue.state == "open"
        choose(
            [
                lambda: repo.change(number, "edited", title=f"Title {self.random.random()}"),
                lambda: (repo.unlabel if "agent" in issue.labels else repo.label)(number, "agent"),
                lambda: repo.assign(number, *([] if issue.assignees else ["mia"])),
                lambda: repo.close(number, choose(["completed", "not_planned"])) if is_open else 0,
                lambda: is_open or repo.reopen(number),
                lambda: is_open or repo.reopen(number),
                lambda: self.random.random() < 0.4 and repo.remove(number, choose([301, 410])),
            ]
        )()

    def on_links(self):
        """A blocker is older and has no family, and a parent is newer, so there is no cycle."""
        issues = self.repo.issues()
        one, other = sorted(self.random.choices(issues, k=2), key=lambda each: each.number)
        if one is other:
            return
        if one.number % 2:
            self.repo.block(other.number, one.number, one.number not in other.blocked_by)
        elif other.number % 2 == 0:
            self.repo.adopt(one.number, 0 if one.parent == other.number else other.number)

    def on_comments(self):
        repo, choose = self.repo, self.random.choice
        if self.random.random() < 0.6:
            by = choose(["olga", "mia", "reader", "private"])
            repo.say(choose(repo.issues()).number, f"Said {self.random.random()}", by)
            return
        comment = choose([each for each in repo.comments.values() if each.by != "robot"])
        choose(
            [lambda: repo.unsay(comment.id), lambda: repo.reword(comment.id, f"{comment.body}!")]
        )()

    def on_pulls(self):
        repo, choose = self.repo, self.random.choice
        if self.random.random() < 0.3:
            repo.propose(f"own-{len(repo.tickets)}", f"Fixes #{choose(repo.issues()).number}")
            return
        number = choose([pull for pull in repo.pulls() if pull.state == "open"]).number
        review = lambda each: repo.review(each, "CHANGES_REQUESTED", "Again")  # noqa: E731
        choose([repo.merge, repo.merge, repo.close, review])(number)

    def rename(self):
        self.repo.rename(f"acme/shop-{len(self.repo.former_names)}")

    def in_dibs(self):
        choose, agent = self.random.choice, self.random.choice(self.agents)
        action = choose(["lease", "hand in", "hand in", "release", "status"])
        if action == "status":
            ref = choose(list(Issue.objects.order_by("pk").values_list("ref", flat=True)))
            self.boss.update_issue(ref=ref, status=choose(["open", "done", "cancelled"]))
        elif action == "release":
            holder, lease = self.leases.pop()
            holder.update(lease, "release")
        elif action == "lease":
            self.leases.append((agent, agent.claim_task(task_id=choose(agent.inbox()))["lease"]))
        else:
            ref = choose(agent.inbox()).partition(":")[2]
            self.web.hand_in(agent, ref, f"dibs/{ref}")

    def deliver(self):
        self.undelivered += self.repo.events
        self.repo.events = []
        self.random.shuffle(self.undelivered)
        now, self.undelivered = self.undelivered[:4], self.undelivered[4:]
        self.undelivered += [event for event in now if self.random.random() < 0.2]
        self.web.deliver([event for event in now if self.random.random() < 0.7])

    def sync(self):
        if self.random.random() < 0.5:
            requests = self.random.choice(["GET .*", "(POST|PATCH) .*"])
            after = self.random.randrange(12 if "GET" in requests else 2)
            self.github.fail(requests, self.random.choice([500, DROP_REPLY]), after=after)
        self.web.try_sync()
        self.github.mend()

    def check_agreement(self):
        repo, web = self.repo, self.web
        for there in repo.issues():
            here = web.row(there.number)
            said = [each for each in repo.thread(there.number) if each.by != "robot"]
            stored = here.comments.filter(source_id__startswith="github comment")
            assert {
                "title": here.title,
                "is open": not here.is_closed,
                "labels": sorted(here.labels),
                "thread": {(each.text, each.outsider) for each in stored},
            } == {
                "title": there.title,
                "is open": there.state == "open",
                "labels": there.labels,
                "thread": {(each.body, PEOPLE[each.by][1] == "read") for each in said},
            }, there
            by_dibs = len(repo.thread(there.number)) - len(said)
            assert by_dibs <= here.holds.exists(), there
            if there.state == "open":
                assert by_dibs == here.holds.exists(), there
                blockers = {web.row(number).ref for number in there.blocked_by}
                assert set(here.blocked_by) == blockers, there
                assert here.parent == (web.row(there.parent) if there.parent else None), there
                is_taken = bool(there.assignees) and "agent" in there.labels
                assert bool(here.on_hold) == is_taken, (there, here.on_hold)
        assert Issue.objects.count() <= len(repo.issues()) + len(repo.gone)
        assert not Comment.objects.filter(author="robot").exists()
        for issue in Issue.objects.filter(status="in_review").exclude(branch=""):
            found = [pull for pull in repo.pulls() if pull.branch == issue.branch]
            assert found and sum(pull.state == "open" for pull in found) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_after_a_sync_the_two_agree_and_a_further_sync_writes_nothing(
    seed, writing, alpha, beta, github
):
    world = World(seed, writing, [alpha, beta])
    for _ in range(STEPS):
        world.step()
    writing.sync()
    world.check_agreement()
    written = len(github.writes)
    writing.deliver([*world.undelivered, *github.repo.events])
    writing.sync()
    world.check_agreement()
    assert writing.sync() == {}
    assert len(github.writes) == written
    assert list(verify.faults()) == []
