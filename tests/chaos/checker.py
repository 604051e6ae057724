"""Holds a history against the five promises. It knows none of the server's code."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from math import inf

from tests.chaos.history import seconds

ORDINARY_REFUSALS = {"", "held", "not_in_pool", "lease_expired", "lease_lost", "too_many_leases"}


@dataclass
class Hold:
    """A lease or a claim, from its start to the end that its holder was last told of."""

    name: str
    agent: str
    start: float
    told_at: float
    deadline: float = -inf
    ended: float | None = None

    @property
    def end(self):
        return self.deadline if self.ended is None else self.ended


def violations(history):
    """By promise, each way in which it was broken. Empty if all were kept."""
    checks = (two_holders, stale_write, lost_write, skipped_change, stranded_task, odd_answer)
    found = {check.__name__: list(check(history)) for check in checks}
    return {name: cases for name, cases in found.items() if cases}


def holds_by_issue(history):
    holds = defaultdict(dict)
    for call in sorted(history.calls, key=lambda call: call.answered):
        if call.refusal:
            continue
        if shown := call.reply.get("lease"):
            ref, name = _ref(shown), f"generation {shown['generation']}"
            start, deadline = shown["granted_at"], shown["expires_at"]
        elif call.operation in ("start_work", "update_work"):
            shown = call.reply["claim"]
            ref, name = shown["target"], f"claim {shown['claim_id']}"
            start, deadline = shown["started_at"], shown["abandon_at"]
        else:
            continue
        new = Hold(name, call.agent, seconds(start), call.answered)
        hold = holds[ref].setdefault((name, call.agent, start), new)
        hold.deadline = max(hold.deadline, seconds(deadline))
        if shown["ended_at"]:
            hold.ended = seconds(shown["ended_at"])
    return {ref: list(of_issue.values()) for ref, of_issue in holds.items()}


def two_holders(history):
    for ref, holds in holds_by_issue(history).items():
        for one, other in combinations(holds, 2):
            overlap = max(one.start, other.start) < min(one.end, other.end)
            if one.name == other.name or (overlap and one.agent != other.agent):
                yield f"{ref}: {one.agent} had {one.name} while {other.agent} had {other.name}"


def stale_write(history):
    """Judged by the clients' clock: a call sent after its lease was over must change nothing."""
    holds, deadlines = holds_by_issue(history), {}
    for call in sorted(history.calls, key=lambda call: call.answered):
        lease = call.reply.get("lease")
        if call.operation == "update_task_lease":
            ref, generation = _ref(call.arguments), call.arguments["generation"]
            if call.took_effect:
                # A repeat gets the first reply, so only the first sending counts.
                is_late = call.sent >= deadlines.get((call.agent, ref, generation), -inf)
                is_replaced = any(
                    hold.told_at < call.sent and hold.start > seconds(lease["granted_at"])
                    for hold in holds[ref]
                    if hold.agent != call.agent
                )
                if is_late or is_replaced:
                    yield f"{call} was accepted after its lease was over"
            elif call.arguments["note"] in _notes(history, ref):
                yield f"{call} was turned down, yet its note is stored"
        if lease and call.took_effect:
            end = lease["ended_at"] or lease["expires_at"]
            deadlines[call.agent, _ref(lease), lease["generation"]] = seconds(end)


def lost_write(history):
    """Each acknowledged write is there in the end, and once."""
    titles, feed = Counter(issue["title"] for issue in history.issues), Counter(history.feed)
    stored = {(issue["ref"], issue["title"]) for issue in history.issues}
    completed = Counter()
    for call in filter(lambda call: call.took_effect, history.calls):
        given, reply, copies = call.arguments, call.reply, 1
        if call.operation == "create_issue":
            copies = titles[given["title"]] * ((reply["ref"], given["title"]) in stored)
        elif call.operation == "record_commit":
            copies = feed[given["sha"]]
        elif call.operation == "update_task_lease":
            copies = _notes(history, _ref(given)).count(given["note"])
            completed[_ref(given)] += given["action"] == "complete"
        elif call.operation == "update_work":
            copies = _notes(history, reply["claim"]["target"]).count(given["note"])
        elif lease := reply.get("lease"):
            granted = (call.agent, lease["granted_at"])
            attempts = history.attempts.get(_ref(lease), [])
            copies = sum((past["agent"], past["started_at"]) == granted for past in attempts)
        if copies != 1:
            yield f"{call} was acknowledged, and is stored {copies} times"
    yield from (
        f"{ref} was completed {times} times" for ref, times in completed.items() if times > 1
    )


def skipped_change(history):
    for agent, followed in history.followed.items():
        if followed != history.feed:
            missing = sorted(set(history.feed) - set(followed))
            yield f"{agent} read {len(followed)} of {len(history.feed)} changes; not {missing[:5]}"
    changes = Counter(history.feed)
    for issue in history.issues:
        if changes[issue["ref"]] != 1:
            yield f"{issue['ref']} is in the feed {changes[issue['ref']]} times"


def stranded_task(history):
    for issue in history.issues:
        if issue["status"] != "in_review":
            yield f"{issue['ref']} is still {issue['status']}, and claim-next does not offer it"


def odd_answer(history):
    for call in history.calls:
        if call.refusal not in ORDINARY_REFUSALS:
            yield f"{call} got {call.refusal}"


def _ref(about_a_task):
    return about_a_task["task_id"].removeprefix("bug:")


def _notes(history, ref):
    attempts = history.attempts.get(ref, [])
    return [note for attempt in attempts for note in (attempt["note"] or "").split()]
