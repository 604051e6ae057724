"""Which task claim-next takes: the best that is free, and that its caller does not pass over."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import QuerySet

from holds.holder import Holder
from holds.models import Cause, Outcome
from inbox import authors, availability
from inbox.availability import Taker
from inbox.locking import TASK, locked
from inbox.models import ASKS_FOR, ON_REQUEST, Source, Task, asks_for
from inbox.pool import Filter, ranked
from leases.models import Lease
from operations import sql
from workspaces.models import Workspace

PASSED_OVER_FOR = timedelta(minutes=10)
"""How long a session is not offered what it released, nor an agent what was revoked from it."""

BEST_TASK = """
    SELECT {columns} FROM inbox_task {labels}
    WHERE {available} AND {wanted}
    AND inbox_task.task_id NOT IN (
        SELECT target FROM holds_hold WHERE outcome = 'released'
        AND agent_id = %(agent)s AND session_id = %(session)s AND ended_at > %(since)s
    )
    AND {asks_for} NOT IN (
        SELECT {asks_for} FROM holds_hold WHERE cause = 'revoked'
        AND agent_id = %(agent)s AND ended_at > %(since)s
    )
    ORDER BY {rank}.pinned DESC, {rank}.score DESC, {rank}.source_updated_at, {last}
    LIMIT 1 {lock}
"""
UNASKED = " AND ".join(f"source <> '{source}'" for source in ON_REQUEST)
WITH_LABEL = """
    JOIN inbox_tasklabel label ON label.task_id = inbox_task.id
    AND label.workspace_id = %(workspace)s AND label.name = %(label)s
"""


def places_to_look(wanted: Filter, holder: Holder, assigned: str) -> list[Filter]:
    """In order: the agent's own work, then the pool."""
    own = replace(wanted, agent_id=holder.agent.pk)
    return {"me": [own], "any_agent": [wanted]}.get(assigned, [own, wanted])


def lock_best(
    workspace: Workspace,
    wanted: Filter,
    holder: Holder,
    now: datetime,
    *,
    skip_locked: bool,
    not_in_projects: tuple[int, ...] = (),
) -> Task | None:
    """The top of `pool.ranked`, locked."""
    task = TASK.first(
        _statement(
            bool(wanted.project_id),
            wanted.source,
            bool(wanted.label),
            bool(wanted.agent_id),
            skip_locked,
            not_in_projects,
            workspace.has_reserved,
        ),
        workspace=workspace.pk,
        project=wanted.project_id,
        label=wanted.label,
        agent=holder.agent.pk,
        session=holder.session_id,
        since=now - PASSED_OVER_FOR,
        **availability.values(now, Taker.of(holder)),
    )
    if task and task.is_spec_work:
        # Its twins come out of order, so waiting could deadlock. On a clash the whole
        # transaction runs again.
        list(locked(task.same_work(), nowait=True))
    return task


def project_with_work(
    workspace: Workspace, places: Iterable[Filter], holder: Holder, now: datetime
) -> int | None:
    """The project of the task that the holder would be given, budgets aside. Nothing is locked."""
    not_offered = passed_over(holder, now)
    for wanted in places:
        offered = ranked(workspace, wanted, now, taker=Taker.of(holder))
        offered = offered.exclude(task_id__in=not_offered)
        if project_id := offered.values_list("project", flat=True).first():
            return project_id
    return None


def revoked_from(holder: Holder, now: datetime) -> dict[str, datetime]:
    """The ids of the tasks that its agent may not have, and until when.

    That is in any session, since a session's name is whatever the agent says it is.
    """
    found: dict[str, datetime] = {}
    for lease in _just_ended(holder, now, cause=Cause.REVOKED):
        of_its_case = Task.objects.filter(case=lease.case_id) if lease.case_id else ()
        same = [task.task_id for task in of_its_case if asks_for(task) == asks_for(lease)]
        found |= dict.fromkeys([lease.target, *same], lease.ends_at + PASSED_OVER_FOR)
    return found


def passed_over(holder: Holder, now: datetime) -> dict[str, datetime]:
    """The ids of the tasks that claim-next does not offer this holder, and until when."""
    released = _just_ended(holder, now, outcome=Outcome.RELEASED, session_id=holder.session_id)
    until = {lease.target: lease.ends_at + PASSED_OVER_FOR for lease in released}
    return until | revoked_from(holder, now)


def _just_ended(holder: Holder, now: datetime, **how: str) -> QuerySet[Lease]:
    recent = Lease.objects.filter(agent=holder.agent, ended_at__gt=now - PASSED_OVER_FOR, **how)
    return recent.only("target", "work_key", "case", "ended_at").order_by("ended_at")


@lru_cache(maxsize=256)
def _statement(
    project: bool,
    source: str,
    label: bool,
    own: bool,
    skip_locked: bool,
    not_in_projects: tuple[int, ...],
    has_reserved: bool,
) -> str:
    wanted = ["inbox_task.agent_id = %(agent)s" if own else "inbox_task.agent_id IS NULL"]
    # In the text, since a rare source and a common one need different plans.
    wanted.append(f"source = '{Source(source)}'" if source else UNASKED)
    if source == Source.REVIEW:
        wanted.append(authors.BY_OTHERS)
    if project:
        wanted.append("project_id = %(project)s")
    elif not (label or own):  # As in `pool.ranked`, which says why.
        wanted.append("inbox_task.workspace_id = %(workspace)s")
    if not_in_projects:
        wanted.append(f"project_id NOT IN ({', '.join(map(str, not_in_projects))})")
    causes = availability.CAUSES if has_reserved else availability.CAUSES - {availability.RESERVED}
    by_label = label and not own
    return BEST_TASK.format(
        columns=TASK,
        asks_for=ASKS_FOR,
        labels=WITH_LABEL if label else "",
        available=availability.as_sql(causes),
        wanted=" AND ".join(wanted),
        rank="label" if by_label else "inbox_task",
        last="label.task_key" if by_label else "inbox_task.task_id",
        lock=sql.row_lock("OF inbox_task SKIP LOCKED" if skip_locked else "OF inbox_task"),
    )
