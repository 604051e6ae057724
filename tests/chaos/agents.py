"""What the agents do: file issues, fight over them, and follow the feed."""

import time
import uuid

from tests.chaos.history import seconds

SESSION = {"session_id": "s"}
SHORTEST_TTL = 5
BACKLOG = 40
CONTESTED = 6


class Agent:
    def __init__(self, caller, open_issues, ttl_seconds, follows_feed):
        self.call, self.name, self.random = caller.call, caller.name, caller.random
        self.mishaps, self.open_issues, self.ttl_seconds = caller.mishaps, open_issues, ttl_seconds
        self.cursor = {}
        self.followed = caller.history.followed.setdefault(self.name, []) if follows_feed else None

    def step(self):
        moves = {
            self.file_issue: 4 if len(self.open_issues) < BACKLOG else 0,
            self.push_commit: 1,
            self.work_the_next_task: 4,
            self.work_a_contested_task: 3,
            self.claim_a_contested_issue: 2,
            self.follow_feed: 0 if self.followed is None else 5,
        }
        self.random.choices(list(moves), list(moves.values()))[0]()

    def file_issue(self):
        priority = self.random.choice(["high", "medium", "low"])
        call = self.call("create_issue", title=unique(), assignee="any_agent", priority=priority)
        if call.took_effect:
            self.open_issues[call.reply["ref"]] = True

    def push_commit(self):
        self.call("record_commit", sha=unique())

    def work_the_next_task(self):
        self._lease("claim_next_task", wait_seconds=self.random.choice([0, 0, 1]))

    def work_a_contested_task(self):
        if ref := self._contested():
            self._lease("claim_task", task_id=f"bug:{ref}")

    def claim_a_contested_issue(self):
        if (ref := self._contested()) and (
            claim := self.call("start_work", target=ref, **SESSION).reply.get("claim")
        ):
            self.report(claim, "update")
            self.report(claim, "release")

    def follow_feed(self):
        """True if there is more."""
        page = self.call("whats_changed_since", limit=100, **self.cursor)
        if page.refusal:
            return False
        self.followed += [change["ref"] for change in page.reply["changes"]]
        self.cursor = {"cursor": page.reply["next_cursor"]}
        return page.reply["has_more"]

    def release_unseen_claims(self):
        """A start whose reply was dropped may succeed after its repeat was refused."""
        for claim in self.call("list_holds", agent=self.name).reply["claims"]:
            self.report(claim, "release")

    def finish_the_next_task(self):
        """True if there was one."""
        call = self.call("claim_next_task", session_id="last", ttl_seconds=self.ttl_seconds)
        if lease := call.reply.get("lease"):
            self.update(lease, "complete")
        return bool(lease)

    def _contested(self):
        """One of the few newest open issues, so that agents collide."""
        newest = list(self.open_issues)[-CONTESTED:]
        return self.random.choice(newest) if newest else None

    def _lease(self, operation, **arguments):
        freezes = self.mishaps.take("frozen agent")
        ttl_seconds = SHORTEST_TTL if freezes else self.ttl_seconds
        lease = self.call(operation, ttl_seconds=ttl_seconds, **arguments, **SESSION).reply.get(
            "lease"
        )
        if not lease:
            self.mishaps.order("frozen agent", freezes)
        elif freezes:
            self.mishaps.note("frozen agent")
            # It wakes at its deadline or up to two seconds later, and carries on unaware.
            late = self.random.choice([0, 0.01, self.random.uniform(0, 2)])
            time.sleep(max(0, seconds(lease["expires_at"]) - time.time()) + late)
            for action in self.random.sample(["heartbeat", "complete", "release"], 3):
                self.update(lease, action)
        else:
            actions = ["heartbeat"] * self.random.randrange(3)
            for action in [*actions, self.random.choice(["release", "complete"])]:
                self.update(lease, action)

    def update(self, lease, action):
        quoted = {name: lease[name] for name in ("task_id", "generation", "session_id")}
        call = self.call("update_task_lease", action=action, note=unique(), **quoted)
        if action == "complete" and call.took_effect:
            self.open_issues.pop(lease["task_id"].removeprefix("bug:"), None)

    def report(self, claim, action):
        self.call(
            "update_work", claim_id=claim["claim_id"], action=action, note=unique(), **SESSION
        )


def unique():
    return uuid.uuid4().hex
