"""One event from the webhook, and what came of it."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from intake.github.arrival import Arrival, Item, line
from intake.models import GitHubDelivery

LEFT_TO_THE_SYNC = "The next sync reads it, in a few seconds."


class Effect(NamedTuple):
    summary: str
    subject: str = ""
    outcome: str = GitHubDelivery.Outcome.APPLIED


def ignored(why: str) -> Effect:
    return Effect(why, outcome=GitHubDelivery.Outcome.IGNORED)


def effect_of(done: list[str], otherwise: str) -> Effect:
    return Effect(" ".join(done)) if done else ignored(otherwise)


@dataclass(frozen=True)
class Event(Arrival):
    payload: Item

    def line(self, *path: str, most: int = 200) -> str:
        return line(self.payload, *path, most=most)

    def item(self, name: str) -> Item:
        found = self.payload.get(name)
        return found if isinstance(found, dict) else {}

    def first_time(self, *facts: str) -> str | None:
        """A subject made of these facts, unless a delivery under another id had the same."""
        subject = hashlib.sha256("\n".join(facts).encode()).hexdigest()
        return None if self.connection.deliveries.filter(subject=subject).exists() else subject
