"""Who held what, and when.

The servers' times are trusted only as far as their clocks agreed. The order of the clients' own
sendings and answers needs no such allowance.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from math import inf

from tests.chaos.history import ref_of, seconds

GRANTS = ("claim_task", "claim_next_task", "start_work")
UPDATES = ("update_task_lease", "update_work")


@dataclass(slots=True)
class Hold:
    """A lease or a claim, from its start to the end that its holder was last told of."""

    name: str
    agent: str
    start: float
    told_at: float
    asked_at: float = -inf
    """It was granted after this, by the clients' clock."""
    used_at: float = -inf
    """It was still in force after this, by the clients' clock."""
    deadline: float = -inf
    ended: float | None = None
    skew: float = 0

    @property
    def end(self):
        return self.deadline if self.ended is None else self.ended

    def overlaps(self, other):
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > max(self.skew, other.skew) or self.spans(other) or other.spans(self)

    def spans(self, other):
        return self.told_at < other.asked_at and other.told_at < self.used_at


def timelines(history):
    """What the last database descends from, and then what each restore may have lost."""
    yield history.calls, lambda call: call.doubtful, []
    for restore in history.restores:
        yield history.lost_by(restore), lambda call: False, history.cut_off_by(restore)


def holds_by_issue(calls, is_doubtful=lambda call: call.doubtful):
    """A call that may be lost can end a hold here, but neither makes nor lengthens one."""
    holds = defaultdict(dict)
    for call in calls:
        if not (shown := shown_in(call)):
            continue
        ref, name, start, deadline, ended = shown
        if hold := holds[ref].get((name, call.agent, start)):
            hold.skew = max(hold.skew, call.skew)
        if not is_doubtful(call):
            new = Hold(name, call.agent, seconds(start), call.answered, skew=call.skew)
            if call.operation in GRANTS and not call.reply.get("already_yours"):
                new.asked_at = call.sent
            elif not hold:  # Its grant went unseen, on who knows which clock.
                new.skew = inf
            hold = holds[ref].setdefault((name, call.agent, start), new)
            hold.deadline = max(hold.deadline, seconds(deadline))
            hold.used_at = call.sent if call.took_effect else hold.used_at
        if hold and ended:
            hold.ended = seconds(ended)
    return {ref: list(of_issue.values()) for ref, of_issue in holds.items()}


def shown_in(call):
    """The issue, name, start, deadline and end of the hold that a reply shows."""
    if call.refusal or call.operation not in (*GRANTS, *UPDATES):
        return None
    if lease := call.reply.get("lease"):
        times = (lease["granted_at"], lease["expires_at"], lease["ended_at"])
        return ref_of(lease), f"generation {lease['generation']}", *times
    if claim := call.reply.get("claim"):
        times = (claim["started_at"], claim["abandon_at"], claim["ended_at"])
        return claim["target"], f"claim {claim['claim_id']}", *times
    return None


def two_holders(history):
    for calls, is_doubtful, cut_off in timelines(history):
        may_have_ended = _endings_asked_for(cut_off)
        for ref, holds in holds_by_issue(calls, is_doubtful).items():
            for hold in holds:
                key = (hold.agent, hold.name)
                if asked_at := may_have_ended.get(key) or may_have_ended.get((*key, ref)):
                    hold.ended = min(hold.end, asked_at)
                hold.skew = max(hold.skew, _may_have_expired_early_by(history, hold))
            for one, other in combinations(holds, 2):
                if one.name == other.name or (one.agent != other.agent and one.overlaps(other)):
                    yield f"{ref}: {one.agent} had {one.name} while {other.agent} had {other.name}"


def _endings_asked_for(calls):
    """When each was first sent, by agent, issue and hold. A claim's id is enough by itself."""
    endings = {}
    for call in calls:
        if (given := call.arguments).get("action") in ("release", "complete"):
            if "claim_id" in given:
                endings[call.agent, f"claim {given['claim_id']}"] = call.sent
            else:
                endings[call.agent, f"generation {given['generation']}", ref_of(given)] = call.sent
    return endings


def _may_have_expired_early_by(history, hold):
    """A clock that is ahead for a moment ends a lease for good, and a silent holder is not told."""
    most = history.skew_between(hold.used_at, hold.deadline) if hold.end == hold.deadline else 0
    return most and history.skew_between(hold.deadline - most, hold.deadline)


def stale_write(history):
    """Judged by the clients' clock: a call sent after its lease was over must change nothing."""
    for calls, is_doubtful, _ in timelines(history):
        yield from _accepted_late(calls, is_doubtful)
    for call in history.of("update_task_lease"):
        # With clocks apart, one process may refuse a repeat and another take the first sending.
        is_certain = not call.took_effect and (call.tries == 1 or not call.skew)
        if is_certain and call.arguments["note"] in notes(history, ref_of(call.arguments)):
            yield f"{call} was turned down, yet its note is stored"


def _accepted_late(calls, is_doubtful):
    deadlines, ended = {}, set()
    for call in calls:
        if not (call.took_effect and (lease := call.reply.get("lease"))):
            continue
        key = (call.agent, ref_of(lease), lease["generation"])
        # A repeat gets the first reply, so only the first sending counts.
        is_late = key in ended or call.sent >= deadlines.get(key, inf) + call.skew
        if call.operation == "update_task_lease" and is_late and not is_doubtful(call):
            yield f"{call} was accepted after its lease was over"
        deadlines[key] = seconds(lease["expires_at"])
        if lease["ended_at"] and not is_doubtful(call):
            ended.add(key)


def grant_before_review(history):
    """In a project with `review_unblocks`, a blocker must at least have been handed in."""
    handed_in, blockers = {}, {}
    for call in history.of("update_task_lease"):
        if call.arguments["action"] == "complete":
            ref = ref_of(call.arguments)
            handed_in[ref] = min(call.sent, handed_in.get(ref, inf))
    for call in history.kept:
        if call.operation == "create_issue" and call.took_effect:
            blockers[call.reply["ref"]] = call.arguments.get("blocked_by", [])
    for call in history.kept:
        if call.operation in GRANTS and (lease := call.reply.get("lease")):
            for blocker in blockers.get(ref_of(lease), []):
                if call.answered < handed_in.get(blocker, inf):
                    yield f"{call} got {ref_of(lease)} before {blocker} was handed in"


def notes(history, ref):
    return [note for attempt in history.attempts(ref) for note in (attempt["note"] or "").split()]
