"""How the inbox follows the tracked work and the agents."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from inbox import leasing, rows, sync
from inbox.models import GONE, Task
from leases.models import Lease
from tracker.news import News, changed, finding_holds, locking
from workspaces.actors import Actor
from workspaces.models import Agent
from workspaces.signals import agent_disabled


def connect() -> None:
    # `claims` is installed first, so its listener has run when this one reads the claims.
    changed.connect(follow_changes)
    locking.connect(lock_rows)
    finding_holds.connect(find_leases)
    agent_disabled.connect(withdraw_leases_of_agent)


def follow_changes(news: News, **signal: Any) -> None:
    sync.apply(news)


def lock_rows(
    projects: Collection[int], issues: Collection[int], cases: Collection[int], **signal: Any
) -> None:
    wanted = (
        Q(project__in=projects) & ~Q(absence__in=GONE) | Q(issue__in=issues) | Q(case__in=cases)
    )
    list(rows.locked(Task.objects.filter(wanted)).values_list("pk"))


def find_leases(
    issues: Collection[int], cases: Collection[int], now: datetime | None, **signal: Any
) -> QuerySet[Lease]:
    leases = Lease.objects.live(now) if now else Lease.objects.all()
    on_these = leases.filter(Q(issue__in=issues) | Q(case__in=cases))
    return on_these.annotate(work_id=Coalesce("issue", "case"))


def withdraw_leases_of_agent(actor: Actor, agent: Agent, **signal: Any) -> None:
    held = Lease.objects.filter(agent=agent, ended_at=None).order_by("task_id")
    for task_id in held.values_list("task_id", flat=True):
        task, now = rows.lock_task(actor.workspace.pk, task_id), timezone.now()
        if task and (lease := held.filter(task_id=task_id).live(now).first()):
            leasing.withdraw(actor, task, lease, Lease.Cause.AGENT_DISABLED, now)
