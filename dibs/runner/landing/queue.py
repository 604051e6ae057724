"""Which approved issue a lander takes next. One that is stuck waits, and holds up no other."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dibs.client import Client, DibsError, types
from dibs.plugin.holder import Holder
from dibs.plugin.session import Session
from dibs.runner.supply import Supply
from dibs.runner.worktrees.repository import Branch, Repository

LONGEST_PAUSE = 10 * 60
LOOK_EVERY_SECONDS = 5
LOOK_SECONDS = 10
MOST_DEFERRALS = 3
"""For a lander that must end: how often it tries a task that its own faults hold up."""
PAGE = 100


@dataclass
class Wait:
    rounds: int = 0
    until: float = 0
    base: Branch | None = None
    """It is also over once the default branch has left this commit."""


class Queue(Supply):
    """Tasks are taken by name: claim-next would pass over one that is approved a second time."""

    def __init__(
        self,
        client: Client,
        filters: Mapping[str, Any],
        repository: Repository,
        *,
        backoff: float,
        is_loop: bool,
    ) -> None:
        super().__init__(client, filters)
        self.waiting: dict[str, Wait] = {}
        self.is_loop = is_loop
        self._repository = repository
        self._backoff = backoff
        self._looked_at = -math.inf

    def next_for(self, session: Session, *, wait: bool) -> types.Grant | None:
        rows = self._rows()
        self.waiting = {name: each for name, each in self.waiting.items() if name in rows}
        self._end_waits_for_a_move()
        free = (name for name, row in rows.items() if not row["holder"])
        for name in sorted(free, key=lambda name: name in self.waiting):
            is_due = self.waiting.get(name, Wait()).until <= time.monotonic()
            if is_due and (grant := self._take(Holder(self._client, session), name)):
                return grant
        return None

    def set_aside(self, task_id: str, base: Branch | None) -> None:
        wait = self.waiting.setdefault(task_id, Wait())
        pause = min(self._backoff * 2 ** min(wait.rounds, 32), LONGEST_PAUSE)
        wait.until = time.monotonic() + pause if self.is_loop else math.inf
        wait.rounds, wait.base = wait.rounds + 1, base

    def defer(self, task_id: str) -> None:
        """The crew does the pausing."""
        wait = self.waiting.setdefault(task_id, Wait())
        wait.rounds, wait.base = wait.rounds + 1, None
        wait.until = 0 if self.is_loop or wait.rounds < MOST_DEFERRALS else math.inf

    def _rows(self) -> dict[str, types.Row]:
        query = {name: self._filters.get(name) for name in ("project", "source")}
        rows: dict[str, types.Row] = {}
        while True:
            page = self._client.call("list_agent_inbox", **query, include_held=True, limit=PAGE)
            rows |= {row["task_id"]: row for row in page["tasks"]}
            if not (page["has_more"] and self.waiting):
                return rows
            query["cursor"] = page["next_cursor"]

    def _end_waits_for_a_move(self) -> None:
        waits = [each for each in self.waiting.values() if each.base]
        started = time.monotonic()
        if not waits or (self.is_loop and started < self._looked_at + LOOK_EVERY_SECONDS):
            return
        self._looked_at = started
        with suppress(DibsError):
            published = self._repository.published(
                lambda: time.monotonic() > started + LOOK_SECONDS
            )
            for wait in waits:
                if wait.base and published.tips.get(wait.base.name) != wait.base.commit:
                    wait.until = 0
