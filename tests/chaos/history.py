"""What the clients saw, written to disk as they see it. The checker gets this and the remote."""

import json
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

HISTORY, CHECKS, REMOTE = "history.jsonl", "checks.jsonl", "remote.git"
NO_ANSWER = "no answer"
FIELDS_KEPT = {
    "lease": ("task_id", "generation", "granted_at", "expires_at", "ended_at"),
    "claim": ("claim_id", "target", "started_at", "abandon_at", "ended_at"),
    "task": ("title",),
}
VALUES_KEPT = ("ref", "already_done", "already_yours", "cause", "detail")


@dataclass(slots=True)
class Call:
    """One operation, with all its repeats under one request id."""

    agent: str
    operation: str
    arguments: dict
    sent: float
    answered: float = 0
    reply: dict = field(default_factory=dict)
    refusal: str = ""
    tries: int = 0
    doubtful: bool = False
    """It was answered between a backup and its restore, so it may be lost."""
    skew: float = 0
    """By how much clocks may have differed while it was under way."""

    @property
    def took_effect(self):
        return not self.refusal and not self.reply.get("already_done")

    def __str__(self):
        return f"{self.agent}'s {self.operation} {self.arguments} at {self.sent:.3f}"


class Journal:
    """A line of JSON for each event. Nothing stays in memory but their number."""

    def __init__(self, folder):
        self.path, self.counts, self._lock = folder / HISTORY, Counter(), threading.Lock()
        self._file = self.path.open("a", buffering=1)

    def add(self, kind, **fields):
        line = json.dumps([kind, fields], separators=(",", ":"))
        with self._lock:
            self._file.write(f"{line}\n")
            self.counts[kind] += 1

    def add_call(self, call, kind="call"):
        fields = {name: getattr(call, name) for name in Call.__slots__ if getattr(call, name)}
        self.add(kind, **fields | {"arguments": call.arguments, "reply": _essence(call.reply)})

    def close(self):
        self._file.close()


class History:
    def __init__(self, folder):
        self.folder, events = folder, defaultdict(list)
        with (folder / HISTORY).open() as lines:
            for kind, fields in map(json.loads, lines):
                events[kind].append(Call(**fields) if kind.endswith("call") else fields)
        self.faults, self.restores, self.skews = events["fault"], events["restore"], events["skew"]
        self.calls = self._marked(events["call"])
        self.runner_calls = self._marked(events["runner call"])
        self.kept = [call for call in self.calls if not call.doubtful]
        self.commissions, self.exits = events["commission"], events["exit"]
        self.calm_at = min((each["at"] for each in events["calm"]), default=0)

        # Read through the API once the faults were over and the inbox was worked off.
        self.issues = {issue["ref"]: issue for issue in events["issue"]}
        self.shop_issues = events["shop issue"]
        self.feed = [change for page in events["feed"] for change in page["changes"]]
        self.costs = events["costs"]

    def of(self, *operations):
        return [call for call in self.calls if call.operation in operations]

    def attempts(self, ref):
        return self.issues[ref]["attempts"] if ref in self.issues else []

    def lost_by(self, restore):
        began, ended = restore["backup_began"], restore["reopened"]
        return [call for call in self.calls if began <= call.answered <= ended]

    def cut_off_by(self, restore):
        """Answered by the restored database. What they did in the lost one is unknown."""
        return [call for call in self.calls if call.sent < restore["reopened"] < call.answered]

    def skew_between(self, began, ended):
        during = (each for each in self.skews if each["began"] <= ended and began <= each["ended"])
        return max((each["seconds"] for each in during), default=0)

    def _marked(self, calls):
        """In the order of their answers."""
        for call in calls:
            call.doubtful = any(
                each["backup_began"] <= call.answered <= each["reopened"] for each in self.restores
            )
            call.skew = self.skew_between(call.sent, call.answered)
        return sorted(calls, key=lambda call: call.answered)


def name_of(change):
    """A ref alone will not do, since a restore gives lost refs out again."""
    return f"{change['ref']} {change['at']}"


def ref_of(about_a_task):
    return about_a_task["task_id"].partition(":")[2]


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def _essence(reply):
    kept = {name: reply[name] for name in VALUES_KEPT if reply.get(name)}
    for part, names in FIELDS_KEPT.items():
        if reply.get(part):
            kept[part] = {name: reply[part][name] for name in names}
    if "changes" in reply:
        kept["changes"] = [*map(name_of, reply["changes"])]
    return kept
