"""Where one task stands: in the inbox and at what score, or why not."""

from datetime import datetime
from typing import Any

from inbox import replies
from inbox.models import GONE, Task
from operations.fields import WithExtras
from pages.work.parked import with_last_attempt
from workspaces.actors import Actor


def inbox_status_of(actor: Actor, task: Task | None, now: datetime) -> Any:
    """What `tasks/inbox_status.html` shows, or None if the work has left the pool."""
    if task is None or task.absence in GONE:
        return None
    row = replies.as_rows([task], now)[0]
    steering = with_last_attempt(actor, [task])[0]
    is_snoozed = task.snoozed_until is not None and now < task.snoozed_until
    return WithExtras(
        row, attempt=steering.attempt, may_steer=steering.may_steer, is_snoozed=is_snoozed
    )
