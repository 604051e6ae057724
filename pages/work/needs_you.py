"""What waits for a person: questions, parked tasks, claims to recover, and work in review."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Max, OuterRef, QuerySet, Subquery

from claims.models import Claim
from inbox.models import GONE, ProjectAbsence, Task
from leases.models import Lease
from operations.fields import Plus
from pages.frame.listing import count_up_to
from pages.work.holds import FirstOf, claims_in_force, drawn_claims, may_close
from tracker.models import Issue, Project
from tracker.permissions import manages
from workspaces.actors import Actor
from workspaces.models import Workspace

SHOWN_OF_A_KIND = 4


@dataclass(frozen=True)
class NeedsYou:
    parked: list[Any]
    recoveries: FirstOf
    reviews: list[Any]
    parked_count: int
    review_count: int

    @property
    def count(self) -> int:
        return self.parked_count + self.recoveries.total + self.review_count


def needs_you(actor: Actor, now: datetime) -> NeedsYou:
    """The longest waiting of each kind."""
    parked = parked_tasks(actor.workspace)
    in_review = Issue.objects.filter(workspace=actor.workspace, status=Issue.Status.IN_REVIEW)
    in_review = in_review.exclude(project__in=_closed_projects(actor.workspace))
    oldest = in_review.order_by("updated_at").defer("description").prefetch_related("project")
    claims = claims_in_force(actor.workspace, now)
    failing = claims.filter(release_requested_at=None).exclude(failure="")
    return NeedsYou(
        parked=with_last_attempt(actor, list(parked[:SHOWN_OF_A_KIND])),
        recoveries=drawn_claims(actor.workspace, now, pk__in=failing.values("pk")),
        reviews=_reviews(actor, list(oldest[:SHOWN_OF_A_KIND]), claims, now),
        parked_count=count_up_to(parked),
        review_count=count_up_to(in_review),
    )


def parked_tasks(workspace: Workspace) -> QuerySet[Task]:
    tasks = Task.objects.filter(workspace=workspace, parked_at__isnull=False)
    current = tasks.exclude(absence__in=GONE).exclude(project_absence=ProjectAbsence.CLOSED)
    return current.order_by("parked_at").prefetch_related("project")


def with_last_attempt(actor: Actor, tasks: Sequence[Task]) -> list[Any]:
    attempts = last_leases(actor.workspace, [task.task_id for task in tasks])
    return [
        Plus(task, attempt=attempts.get(task.task_id), may_steer=manages(actor, task.project))
        for task in tasks
    ]


def last_leases(workspace: Workspace, task_ids: list[str]) -> dict[str, Lease]:
    same_task = Lease.objects.filter(workspace=workspace, task_id=OuterRef("task_id"))
    latest = same_task.values("task_id").annotate(last=Max("generation")).values("last")
    leases = Lease.objects.filter(
        workspace=workspace, task_id__in=task_ids, generation=Subquery(latest)
    )
    return {lease.task_id: lease for lease in leases.select_related("agent")}


def _reviews(
    actor: Actor, issues: list[Issue], claims: QuerySet[Claim], now: datetime
) -> list[Any]:
    attempts = last_leases(actor.workspace, [f"bug:{issue.ref}" for issue in issues])
    claim_on = {
        claim.issue_id: claim for claim in claims.filter(issue__in=issues).select_related("agent")
    }
    return [
        Plus(
            issue,
            attempt=attempts.get(f"bug:{issue.ref}"),
            may_close=may_close(actor, issue.project, claim_on.get(issue.pk), now),
        )
        for issue in issues
    ]


def _closed_projects(workspace: Workspace) -> QuerySet[Project]:
    return workspace.projects.exclude(status=Project.Status.ACTIVE)
