"""How news of the tracked work travels up to the claims and the inbox."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.dispatch import Signal

from workspaces.actors import Actor

changed = Signal()
"""With `news`. Sent inside the transaction, so a listener's `Refusal` undoes the change."""

locking = Signal()
"""With `projects`, `issues` and `cases`, as ids: listeners lock the rows they keep about them."""

finding_holds = Signal()
"""With `issues` and `cases`, as ids, and `now`, or None for ended holds too. Listeners answer with
a queryset of holds, each annotated with its `work_id`."""


@dataclass(frozen=True)
class News:
    actor: Actor
    now: datetime
    projects: Collection[int] = ()
    issues: Collection[int] = ()
    cases: Collection[int] = ()
    deleting: bool = False
    """They are about to be deleted."""


def announce(
    actor: Actor,
    now: datetime,
    *,
    projects: Collection[int] = (),
    issues: Collection[int] = (),
    cases: Collection[int] = (),
    deleting: bool = False,
) -> None:
    """Say that these changed. Every write path does, while it holds their locks."""
    changed.send(None, news=News(actor, now, projects, issues, cases, deleting))
