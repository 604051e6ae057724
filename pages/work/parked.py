"""Tasks that wait for a manager, with the attempt that left them so."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from inbox import pool
from inbox.models import Task
from leases.models import Lease
from operations.fields import WithExtras
from tracker.models import Project
from tracker.permissions import manages
from workspaces.actors import Actor
from workspaces.models import Workspace

OF_AN_ATTEMPT = ("work_key", "expires_at", "note", "last_note", "question", "answer", "agent__name")


def parked_tasks(workspace: Workspace) -> QuerySet[Task]:
    return pool.parked(workspace).order_by("parked_at")


def with_last_attempt(actor: Actor, tasks: Sequence[Task]) -> list[Any]:
    latest = [task.its_leases & Q(generation=task.generation) for task in tasks]
    leases = Lease.objects.filter(reduce(or_, latest, Q(pk__in=[]))).select_related("agent")
    attempts = {lease.work_key: lease for lease in leases.only(*OF_AN_ATTEMPT)}
    projects = Project.objects.only("lead").in_bulk({task.project_id for task in tasks})
    return [
        WithExtras(
            task,
            attempt=attempts.get(task.work_key),
            may_steer=manages(actor, projects[task.project_id]),
        )
        for task in tasks
    ]
