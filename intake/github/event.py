"""One event from GitHub, and what came of it."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from intake.models import GitHubConnection, GitHubDelivery
from intake.readers.dates import Dates
from intake.readers.json_values import dig, text_of
from intake.readers.problems import Warnings
from intake.readers.text import one_line
from intake.readers.values import Values
from workspaces.actors import Actor


class Effect(NamedTuple):
    summary: str
    subject: str = ""
    outcome: str = GitHubDelivery.Outcome.APPLIED


def ignored(why: str) -> Effect:
    return Effect(why, outcome=GitHubDelivery.Outcome.IGNORED)


@dataclass(frozen=True)
class Event:
    connection: GitHubConnection
    actor: Actor
    payload: dict[str, Any]
    now: datetime

    def line(self, *path: str, most: int = 200) -> str:
        """The text at a path in the payload, or "" if it is missing or of the wrong kind."""
        return one_line(text_of(dig(self.payload, *path))[:most])[:most]

    def values(self) -> Values:
        """GitHub writes ISO dates. With an order given, no other spelling can be refused."""
        return Values(Warnings(), Dates("mdy"))

    def first_time(self, *facts: str) -> str | None:
        """A subject made of these facts, unless a delivery under another id had the same."""
        subject = hashlib.sha256("\n".join(facts).encode()).hexdigest()
        return None if self.connection.deliveries.filter(subject=subject).exists() else subject
