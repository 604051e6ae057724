"""The one rule of availability: a task may be taken while nothing in `REASONS` withholds it.

Lists, claim-next, claim_task, groups and counts all ask here. Every deadline is in the rule, so a
task never waits for a background job to become free.
"""

import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from holds.holder import Holder
from holds.models import STOP_GRACE
from inbox.models import Absence, ProjectAbsence, Task
from operations import sql


class Reason(NamedTuple):
    cause: str
    """As callers see it, or the name of the column that holds that."""
    unless: str
    """SQL on the task's row: true when this reason does not apply."""
    until: str = ""
    """The column that says when it ends by itself."""


class Taker(NamedTuple):
    """Who asks. The default is nobody in particular, as for a count or a page."""

    agent_id: int = 0
    session_id: str | None = None
    """None stands for any of the agent's sessions."""

    @classmethod
    def of(cls, holder: Holder) -> "Taker":
        return cls(holder.agent.pk, holder.session_id)


ANYONE = Taker()


def _waits(cause: str, column: str) -> Reason:
    return Reason(cause, f"({column} IS NULL OR {column} <= %(now)s)", column)


def _once_expired(cause: str, unless: str, until: str = "") -> Reason:
    """What recording an expiry will do to the task, which must hold from the deadline on."""
    return Reason(cause, f"(held_until IS NULL OR held_until > %(now)s OR {unless})", until)


# The task's columns go unqualified, since in a subquery the ORM gives its table another name.
MAX_EXPIRIES = """(
    SELECT max_expiries FROM workspaces_workspace w JOIN tracker_project p ON p.workspace_id = w.id
    WHERE p.id = project_id
)"""
# `Hold.objects.reserving`. It names no task, so a statement reads it once.
RESERVED_FOR_OTHERS = """(
    SELECT project_id FROM holds_hold
    WHERE reserves AND ended_at IS NULL AND project_id IS NOT NULL AND expires_at > %(now)s
    AND (release_requested_at IS NULL OR release_requested_at > %(stopped_before)s)
    AND NOT (agent_id = %(taker)s AND session_id = coalesce(%(taker_session)s, session_id))
)"""
HELD, RESERVED = "held", "reserved"
PLACEHOLDER = re.compile(r"%\((\w+)\)s")

REASONS = (
    Reason("finished", "(leaves_at IS NULL OR leaves_at > %(now)s)"),
    # A pass has fixed its failures, and it lasts as long as its lease.
    Reason("finished", "(source <> 'failure_triage' OR count > 0 OR held_until > %(now)s)"),
    Reason("absence", "absence = ''"),
    Reason("project_absence", "project_absence = ''"),
    Reason("parked", "parked = ''"),
    _once_expired("parked", f"coalesce(expiries + 1 < {MAX_EXPIRIES}, TRUE)"),
    Reason("grouped", "group_id IS NULL"),
    _waits("cooling", "cooling_until"),
    _once_expired("cooling", _waits("", "crash_wait_until").unless, "crash_wait_until"),
    _waits("snoozed", "snoozed_until"),
    # Work in hand carries on, and the holder could not review or land its own.
    Reason(
        RESERVED,
        f"""(project_id NOT IN {RESERVED_FOR_OTHERS} OR source IN ('review', 'merge')
        OR held_until > %(now)s OR claimed_until > %(now)s)""",
    ),
    _waits(HELD, "held_until"),
    _waits(HELD, "claimed_until"),
)

IN_WORDS: dict[str, str] = {
    Absence.FINISHED: "its work is finished or closed",
    Absence.REASSIGNED: "it is not assigned to Any agent",
    Absence.DELETED: "its work was deleted",
    Absence.BLOCKED: "it is blocked by unfinished work",
    Absence.ON_HOLD: "it is on hold, or an issue above it is",
    Absence.HAS_CHILDREN: "it has unfinished children",
    Absence.STOOD_IN: "an assignment to write its spec stands in for it",
    ProjectAbsence.CLOSED: "its project is closed",
    ProjectAbsence.PAUSED: "its project's inbox is paused",
    "assigned": "it is assigned to another agent",
    "no_review_due": "its issue awaits no review by an agent",
    "no_merge_due": "its issue has no approved commit to merge",
    "own_work": "your agent worked on the issue, so another must review it",
    "grouped": "it is part of a group of failures with one cause",
    "parked": "it is parked until a person requeues it",
    "cooling": "it is cooling down after failed or expired attempts",
    "snoozed": "it is snoozed",
    RESERVED: "its project is reserved for the agent that has claimed it",
}
CAUSES = {reason.cause for reason in REASONS}


class Withheld(NamedTuple):
    cause: str = ""
    until: datetime | None = None


def as_sql(causes: Collection[str] = CAUSES) -> str:
    return " AND ".join(reason.unless for reason in REASONS if reason.cause in causes)


def values(now: datetime, taker: Taker) -> dict[str, Any]:
    """For the placeholders of `as_sql`."""
    who = {"taker": taker.agent_id, "taker_session": taker.session_id}
    return {"now": now, "stopped_before": now - STOP_GRACE, **who}


def is_free(now: datetime, of: Collection[str] = CAUSES, taker: Taker = ANYONE) -> RawSQL:
    """For `Task.objects.filter`: none of these causes withholds the task."""
    text, known = as_sql(of), values(now, taker)
    in_order = [sql.adapted(known[name]) for name in PLACEHOLDER.findall(text)]
    return RawSQL(PLACEHOLDER.sub("%s", text), in_order, output_field=BooleanField())


def why_withheld(
    tasks: Sequence[Task], now: datetime, taker: Taker = ANYONE
) -> dict[int, Withheld]:
    """By id, what keeps each task out of the inbox, holds aside."""
    if not tasks:
        return {}
    reasons = [reason for reason in REASONS if reason.cause != HELD]
    columns = ", ".join(reason.unless for reason in reasons)
    by_id = {task.pk: task for task in tasks}
    among, ids = sql.listed(by_id)
    query = f"SELECT id, {columns} FROM inbox_task WHERE id IN ({among})"
    found = dict.fromkeys(by_id, Withheld())
    for pk, *are_clear in sql.fetch(query, **ids, **values(now, taker)):
        applying = [reason for reason, clear in zip(reasons, are_clear, strict=True) if not clear]
        found[pk] = _foremost(by_id[pk], applying, now)
    return found


def _foremost(task: Task, reasons: list[Reason], now: datetime) -> Withheld:
    """The first reason that has no end, or else the wait that ends last."""
    for reason in reasons:
        if not reason.until:
            is_column = reason.cause.endswith("absence")
            return Withheld(getattr(task, reason.cause) if is_column else reason.cause)
    waits = (Withheld(reason.cause, getattr(task, reason.until)) for reason in reasons)
    return max(waits, key=lambda wait: wait.until or now, default=Withheld())
