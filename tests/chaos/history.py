"""What the clients saw. The checker gets this and nothing else."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass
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

    @property
    def took_effect(self):
        return not self.refusal and not self.reply.get("already_done")

    def __str__(self):
        return f"{self.agent}'s {self.operation} {self.arguments}"


@dataclass
class History:
    calls: list[Call] = field(default_factory=list)
    followed: dict[str, list[str]] = field(default_factory=dict)
    """By agent, the refs of the changes that it read while the faults went on."""

    # Read through the API once the faults were over and the inbox was worked off.
    issues: list[dict] = field(default_factory=list)
    attempts: dict[str, list[dict]] = field(default_factory=dict)
    feed: list[str] = field(default_factory=list)

    def of(self, *operations):
        return [call for call in self.calls if call.operation in operations]


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()
