"""Random calls and passing time, checked against a small model of leases and claims."""

import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

import pytest
from django.db import connection

from claims.sweep import sweep
from hosting import verify
from tests.support.api import Refused
from tests.support.beat import run_upkeep

MINUTE, DAY = 60, 86_400
POINTS = {"high": 40, "medium": 24, "low": 10}
STEPS = 400
JUMPS = [1, 30, 59, 60, 10 * MINUTE, 15 * MINUTE, 15 * MINUTE, DAY, 2 * DAY]


@dataclass
class Lease:
    holder: object
    generation: int
    ttl: int
    expires: int
    ending: str = ""


@dataclass
class Claim:
    holder: object
    claim_id: int
    token: str
    active: int
    asked_to_stop: int | None = None
    ended: bool = False
    superseded: bool = False


@dataclass(eq=False)
class Issue:
    ref: str
    priority: str
    is_open: bool = True
    is_closed: bool = False
    since: int = 0
    updated: int = 0
    forgotten: int = 0
    leases: list = field(default_factory=list)
    claims: list = field(default_factory=list)
    released: dict = field(default_factory=dict)
    revoked: dict = field(default_factory=dict)
    parent: "Issue | None" = None
    original: "Issue | None" = None
    blockers: set = field(default_factory=set)
    on_hold: bool = False

    @property
    def task_id(self):
        return f"bug:{self.ref}"


class Model:
    """Each step makes one call, and returns its name and the answer that the rules require."""

    priorities = tuple(POINTS)

    def __init__(self, seed, clock, boss, holders):
        self.random, self.clock, self.boss, self.holders = random.Random(seed), clock, boss, holders
        self.now = 0
        self.issues = [Issue(f"WEB-{n}", each) for n, each in enumerate(self.priorities, 1)]
        for issue in self.issues:
            boss.pool_issue(priority=issue.priority)

    def run(self, steps, weights):
        """Counts the answers."""
        seen = Counter()
        for number in range(steps):
            (step,) = self.random.choices(list(weights), list(weights.values()))
            issue, holder = self.random.choice(self.issues), self.random.choice(self.holders)
            got, required = getattr(self, step)(issue, holder)
            assert got == required, f"step {number}: {step} on {issue.ref}"
            seen[got] += 1
            self.check_what_is_shown()
        return seen

    def is_waiting(self, issue):
        """Issues wait for each other only in tests/families, which extends this model."""
        return False

    is_undone = has_unfinished_children = is_waiting

    def lease(self, issue):
        live = (x for x in issue.leases if not x.ending and self.now < x.expires)
        return next(live, None)

    def claim(self, issue):
        for claim in issue.claims:
            stopped = claim.asked_to_stop is not None and self.now >= claim.asked_to_stop + MINUTE
            if not (claim.ended or stopped or self.now >= claim.active + 2 * DAY):
                return claim
        return None

    def score(self, issue):
        return POINTS[issue.priority] + min((self.now - issue.since) // DAY, 14)

    def inbox(self):
        free = [i for i in self.issues if i.is_open and not (self.lease(i) or self.claim(i))]
        free = [issue for issue in free if not (self.is_cooling(issue) or self.is_waiting(issue))]
        return sorted(free, key=lambda issue: (-self.score(issue), issue.updated, issue.ref))

    def is_cooling(self, issue):
        attempts = reversed(issue.leases[issue.forgotten :])
        expired = list(takewhile(lambda x: not x.ending and x.expires <= self.now, attempts))
        minutes = min(10 * 2 ** (len(expired) - 3), 240)
        return len(expired) >= 3 and self.now < expired[0].expires + minutes * MINUTE

    def was_revoked(self, issue, holder):
        return self.recently(issue.revoked, holder.agent)

    def recently(self, times, holder):
        return self.now < times.get(holder, -DAY) + 10 * MINUTE

    def grant(self, issue, holder, ttl):
        if not self.claim(issue):
            for claim in issue.claims:
                claim.superseded = True
        issue.leases.append(Lease(holder, len(issue.leases) + 1, ttl, self.now + ttl))

    def end_lease(self, issue, ending):
        if lease := self.lease(issue):
            lease.ending = ending

    def set_status(self, issue, status):
        issue.is_open, issue.is_closed = status == "open", status in ("done", "cancelled")
        issue.original = None
        issue.since = issue.updated = self.now
        if not issue.is_open:
            self.end_lease(issue, "withdrawn")
        if issue.is_closed and (claim := self.claim(issue)):
            claim.ended = True

    def pass_time(self, issue, holder):
        seconds = self.random.choice(JUMPS)
        self.now += seconds
        self.clock.advance(seconds=seconds)
        if self.random.random() < 0.3:
            run_upkeep(), sweep()
        return "ok", "ok"

    def claim_task(self, issue, holder):
        ttl, lease, claim = (
            self.random.choice([60, 900, 3600]),
            self.lease(issue),
            self.claim(issue),
        )
        got = answer(holder.claim_task, task_id=issue.task_id, ttl_seconds=ttl)
        if lease:
            return got, "already_yours" if lease.holder is holder else "held"
        if not issue.is_open or self.is_cooling(issue) or self.was_revoked(issue, holder):
            return got, "not_in_pool"
        if self.is_waiting(issue):
            return got, "not_in_pool"
        if claim and claim.holder is not holder:
            return got, "held"
        self.grant(issue, holder, ttl)
        return got, "ok"

    def claim_next(self, issue, holder):
        lease = holder.claim_next_task(ttl_seconds=900)["lease"]
        for best in self.inbox():
            if not (self.recently(best.released, holder) or self.was_revoked(best, holder)):
                self.grant(best, holder, 900)
                return lease and lease["task_id"], best.task_id
        return lease, None

    def update_lease(self, issue, holder):
        if not issue.leases:
            return "ok", "ok"
        lease = self.random.choice(issue.leases[-2:] + issue.leases[-1:] * 3)
        holder = self.random.choice([lease.holder] * 5 + [holder])
        action = self.random.choice(["heartbeat", "heartbeat", "release", "complete"])
        got = answer(holder.update, {"task_id": issue.task_id, **vars(lease)}, action)
        claim = self.claim(issue)
        if holder is not lease.holder or lease is not issue.leases[-1]:
            return got, "lease_lost"
        if lease.ending == "withdrawn":
            return got, "lease_withdrawn"
        if lease.ending:
            needless = action == "release" or (action, lease.ending) == ("complete", "completed")
            return got, "already_done" if needless else "lease_lost"
        if self.now >= lease.expires:
            if issue.is_open and claim and claim.holder is not holder:
                return got, "lease_lost"
            return got, "already_done" if action == "release" else "lease_expired"
        if action == "heartbeat":
            lease.expires = self.now + lease.ttl
        elif action == "release":
            lease.ending, issue.released[holder] = "released", self.now
        elif self.is_undone(issue):
            return got, "work_not_done"
        else:
            lease.ending = "completed"
            self.set_status(issue, "in_review")
        return got, "ok"

    def revoke(self, issue, holder):
        if lease := self.lease(issue):
            self.boss.revoke_lease(task_id=issue.task_id, generation=lease.generation)
            lease.ending, issue.revoked[lease.holder.agent] = "withdrawn", self.now
        return "ok", "ok"

    def close_or_reopen(self, issue, holder):
        if not issue.is_open or self.random.random() < 0.3:
            status = "done" if issue.is_open else "open"
            got = answer(self.boss.update_issue, ref=issue.ref, status=status)
            if issue.is_open and self.has_unfinished_children(issue):
                return got, "work_not_done"
            self.set_status(issue, status)
            issue.forgotten = len(issue.leases)
            return got, "ok"
        return "ok", "ok"

    def start(self, issue, holder):
        claim, lease = self.claim(issue), self.lease(issue)
        way = self.random.choice(["plain", "take_over", "resume"])
        extra = {"take_over": way == "take_over"}
        if way == "resume" and claim:
            extra["resume_token"] = claim.token
        replies = []
        got = answer(holder.start_work, target=issue.ref, keep=replies, **extra)
        if issue.is_closed:
            return got, "target_closed"
        if claim:
            own = claim.holder is holder
            if own or (way == "resume" and claim.holder.agent == holder.agent):
                if claim.asked_to_stop is not None:
                    return got, "stop_requested"
                claim.holder, claim.active = holder, self.now
                if lease:
                    lease.holder = holder
                return got, "already_yours" if own else "ok"
            if way != "take_over":
                return got, "held"
            if claim.holder.agent.member != holder.agent.member:
                return got, "forbidden"
            if self.now < claim.active + 15 * MINUTE:
                return got, "takeover_too_early"
            if not self.was_revoked(issue, holder):
                self.end_lease(issue, "withdrawn")
        elif lease and lease.holder is not holder:
            return got, "held"
        if self.was_revoked(issue, holder):
            return got, "not_in_pool"
        for earlier in issue.claims:
            earlier.ended = earlier.superseded = True
        for reply in replies:
            issue.claims.append(
                Claim(holder, reply["claim"]["claim_id"], reply["resume_token"], self.now)
            )
        return got, "ok"

    def update_claim(self, issue, holder):
        if not issue.claims:
            return "ok", "ok"
        claim = self.random.choice(issue.claims[-2:] + issue.claims[-1:] * 3)
        holder = self.random.choice([claim.holder] * 5 + [holder])
        action = self.random.choice(["edit", "edit", "release", "merged"])
        commit = {"commit": f"{self.random.getrandbits(64):x}"} if action == "merged" else {}
        got = answer(holder.work, vars(claim), action, **commit)
        if claim.superseded or holder is not claim.holder:
            return got, "claim_lost"
        late = claim is not self.claim(issue)
        if action == "edit":
            if late or claim.asked_to_stop is not None:
                return got, "claim_ended" if late else "stop_requested"
            claim.active = self.now
            return got, "ok"
        claim.ended = True
        if action == "merged" and not issue.is_closed:
            if (lease := self.lease(issue)) and lease.holder is holder:
                lease.ending = "completed"
            if not self.is_undone(issue):
                self.set_status(issue, "done")
        return got, "already_done" if late else "ok"

    def request_release(self, issue, holder):
        if (claim := self.claim(issue)) and claim.asked_to_stop is None:
            self.boss.request_release(claim_id=claim.claim_id)
            claim.asked_to_stop, claim.ended = self.now, self.now >= claim.active + 15 * MINUTE
        return "ok", "ok"

    def check_what_is_shown(self):
        rows = self.boss.list_agent_inbox()["tasks"]
        assert [(r["ref"], r["score"]) for r in rows] == [
            (i.ref, self.score(i)) for i in self.inbox()
        ]
        holds = self.boss.list_holds()
        for kind, name, find in (
            ("leases", "task_id", self.lease),
            ("claims", "target", self.claim),
        ):
            shown = {
                h[name].removeprefix("bug:"): (h["agent"], h["session_id"]) for h in holds[kind]
            }
            holders = {issue.ref: find(issue).holder for issue in self.issues if find(issue)}
            assert shown == {ref: (api.agent.name, api.session_id) for ref, api in holders.items()}


def answer(call, *arguments, keep=None, **named):
    try:
        reply = call(*arguments, **named)
    except Refused as refusal:
        return refusal.code
    if keep is not None:
        keep.append(reply)
    return next((flag for flag in ("already_yours", "already_done") if reply.get(flag)), "ok")


WEIGHTS = {
    "pass_time": 3,
    "claim_task": 3,
    "claim_next": 2,
    "update_lease": 5,
    "revoke": 0.5,
    "close_or_reopen": 2,
    "start": 4,
    "update_claim": 3,
    "request_release": 0.7,
}


@pytest.mark.slow
def test_random_operations_agree_with_the_model(clock, boss, alpha, beta):
    seed = ("sqlite", "postgresql").index(connection.vendor)
    model = Model(seed, clock, boss, [alpha, alpha.session("s2"), beta])
    seen = model.run(STEPS, WEIGHTS)
    assert list(verify.faults()) == []
    assert seen.keys() >= {"held", "lease_lost", "lease_withdrawn", "claim_lost", "already_done"}
