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


@dataclass(frozen=True)
class News:
    actor: Actor
    now: datetime
    projects: Collection[int] = ()
    issues: Collection[int] = ()
    cases: Collection[int] = ()
    deleting: bool = False
    """They are about to be deleted."""
    from_source: bool = False
    """The change mirrors another tracker, so it may close work whoever holds it."""


def announce(
    actor: Actor,
    now: datetime,
    *,
    projects: Collection[int] = (),
    issues: Collection[int] = (),
    cases: Collection[int] = (),
    deleting: bool = False,
    from_source: bool = False,
) -> None:
    """Say that these changed. Every write path does, while it holds their locks."""
    changed.send(None, news=News(actor, now, projects, issues, cases, deleting, from_source))
