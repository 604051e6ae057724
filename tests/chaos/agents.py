"""What the agents do: file issues, fight over them, comment, spend, and follow the feed."""

import time
import uuid
from collections import Counter
from dataclasses import dataclass, field

from tests.chaos.history import ref_of, seconds

SESSION = {"session_id": "s"}
SHORTEST_TTL = 5
BACKLOG = 40
CONTESTED = 6
TOKENS_PER_DOLLAR = 1000
BUDGETS = {"agent": "update_agent", "project": "update_project", "workspace": "update_settings"}


@dataclass
class Lore:
    """What the agents tell each other. It steers them, and the checker never sees it."""

    open_issues: dict = field(default_factory=dict)
    tokens: Counter = field(default_factory=Counter)
    is_upgraded: bool = True


class Agent:
    def __init__(self, caller, lore, ttl_seconds, follows_feed, is_treasurer):
        self.caller, self.call, self.name = caller, caller.call, caller.name
        self.random, self.mishaps = caller.random, caller.mishaps
        self.lore, self.ttl_seconds, self.follows_feed = lore, ttl_seconds, follows_feed
        self.scopes = [*BUDGETS] if is_treasurer else ["agent"]
        self.cursor = {}

    def step(self):
        is_new = self.lore.is_upgraded
        moves = {
            self.file_issue: 4 if len(self.lore.open_issues) < BACKLOG else 0.1,
            self.push_commit: 1,
            self.work_the_next_task: 4,
            self.work_a_contested_task: 3,
            self.claim_a_contested_issue: 2,
            self.release_unseen_claims: 0.1,
            self.follow_feed: 5 * self.follows_feed,
            self.comment: 1.5 * is_new,
            self.spend_a_budget: 0.2 * len(self.scopes) * is_new,
        }
        self.random.choices(list(moves), list(moves.values()))[0]()

    def file_issue(self, blocker=None):
        fields = {"assignee": "any_agent", "priority": self.random.choice(["high", "low"])}
        if self.lore.is_upgraded and self.random.random() < 0.2:
            blocker = blocker or self._contested()
        if blocker:
            fields["blocked_by"] = [blocker]
        call = self.call("create_issue", title=unique(), **fields)
        if call.took_effect:
            self.lore.open_issues[call.reply["ref"]] = True

    def push_commit(self):
        self.call("record_commit", sha=unique())

    def comment(self):
        if ref := self._contested():
            self.call("add_comment", target=ref, text=unique())

    def work_the_next_task(self):
        self._lease("claim_next_task", project="WEB", wait_seconds=self.random.choice([0, 0, 1]))

    def work_a_contested_task(self):
        if ref := self._contested():
            call = self._lease("claim_task", task_id=f"bug:{ref}")
            if call.refusal in ("not_in_pool", "not_found"):
                self.lore.open_issues.pop(ref, None)

    def claim_a_contested_issue(self):
        if (ref := self._contested()) and (
            claim := self._grant("start_work", target=ref).reply.get("claim")
        ):
            self.report(claim, "update")
            self.spend("report_claim_usage", {"claim_id": claim["claim_id"]})
            self.report(claim, "release")

    def spend_a_budget(self):
        """One that is spent already, or will be after a report or two."""
        scope = self.random.choice(self.scopes)
        spent = self.lore.tokens[self.name if scope == "agent" else "all"]
        self.set_budget(scope, max(1, spent + self.random.randrange(-20, 60)))
        self.work_the_next_task()
        self.work_a_contested_task()
        self.claim_a_contested_issue()
        self.set_budget(scope, None)

    def set_budget(self, scope, tokens):
        budget = {"daily_budget_tokens": tokens, "daily_budget_usd": None}
        if tokens and self.random.random() < 0.5:
            budget = {"daily_budget_tokens": None, "daily_budget_usd": tokens / TOKENS_PER_DOLLAR}
        self.call(BUDGETS[scope], **budget, **({"name": self.name} if scope == "agent" else {}))

    def follow_feed(self):
        """True if there is more."""
        page = self.call("whats_changed_since", limit=100, **self.cursor)
        if cursor := page.reply.get("next_cursor") or page.reply.get("oldest_cursor"):
            self.cursor = {"cursor": cursor}
        return page.refusal == "cursor_expired" or page.reply.get("has_more")

    def release_unseen_claims(self):
        """A start may succeed after its repeat was refused, and a restore brings claims back."""
        for claim in self.call("list_holds", agent=self.name).reply["claims"]:
            self.report(claim, "release")

    def finish_the_next_task(self):
        """True if there was one."""
        call = self.call("claim_next_task", project="WEB", session_id="last", ttl_seconds=600)
        if lease := call.reply.get("lease"):
            self.update(lease, "complete")
        return bool(lease)

    def update(self, lease, action):
        call = self.call("update_task_lease", action=action, note=unique(), **quoted(lease))
        if action == "complete" and call.took_effect:
            self.lore.open_issues.pop(ref_of(lease), None)

    def report(self, claim, action):
        self.call(
            "update_work", claim_id=claim["claim_id"], action=action, note=unique(), **SESSION
        )

    def spend(self, operation, hold, totals=None):
        """Running totals, of which a later one may repeat an earlier, or be overtaken by it."""
        if totals is None:
            count = self.random.choice([0, 0, 1, 2]) * self.lore.is_upgraded
            totals = self.random.choices([10, 20, 30, 40], k=count)
        for tokens in totals:
            usage = {"output_tokens": tokens, "cost_usd": tokens / TOKENS_PER_DOLLAR}
            self.call(operation, **usage, **SESSION | hold)
        self.lore.tokens.update(dict.fromkeys((self.name, "all"), max(totals, default=0)))

    def _contested(self):
        """One of the few newest open issues, so that agents collide."""
        newest = list(self.lore.open_issues)[-CONTESTED:]
        return self.random.choice(newest) if newest else None

    def _grant(self, operation, **arguments):
        call = self.call(operation, **arguments, **SESSION)
        if call.refusal == "over_budget" and call.reply["cause"] in self.scopes:
            self.set_budget(call.reply["cause"], None)
        return call

    def _lease(self, operation, **arguments):
        freezes = self.mishaps.take("frozen agent")
        ttl_seconds = SHORTEST_TTL if freezes else self.ttl_seconds
        call = self._grant(operation, ttl_seconds=ttl_seconds, **arguments)
        if not (lease := call.reply.get("lease")):
            self.mishaps.order("frozen agent", freezes)
        elif freezes:
            self.mishaps.note("frozen agent")
            # It wakes at its deadline or up to two seconds later, and carries on unaware.
            late = self.random.choice([0, 0.01, self.random.uniform(0, 2)])
            left = seconds(lease["expires_at"]) - time.time()
            time.sleep(min(max(0, left), SHORTEST_TTL) + late)
            for action in self.random.sample(["heartbeat", "complete", "release"], 3):
                self.update(lease, action)
            self.spend("report_usage", quoted(lease))
        else:
            for _ in range(self.random.randrange(3)):
                self.update(lease, "heartbeat")
            self.spend("report_usage", quoted(lease))
            self.update(lease, self.random.choice(["release", "complete"]))
        return call


def quoted(lease):
    return {name: lease[name] for name in ("task_id", "generation", "session_id")}


def unique():
    return uuid.uuid4().hex
