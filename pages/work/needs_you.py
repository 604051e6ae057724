"""What waits for a person: questions, stuck tasks, recoveries, runners, holds and reviews."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from claims.models import Claim
from inbox import pool
from inbox.models import Source, Task
from leases.models import Lease
from operations.fields import WithExtras
from pages.frame.listing import count_up_to
from pages.work.budgets import spent_budgets, unlimited_spending
from pages.work.holds import FirstOf, claims_in_force, may_close, visible_claims
from pages.work.runners import Crew, crew
from tracker import comments, discovery
from tracker.models import Comment, Issue, LandingAlert, Project
from tracker.permissions import manages
from tracker.submissions import FOR_A_PERSON
from workspaces.actors import Actor
from workspaces.models import Workspace

SHOWN_OF_A_KIND = 4


@dataclass(frozen=True)
class NeedsYou:
    questions: list[Comment]
    question_count: int
    parked: list[Any]
    crashing: list[Any]
    recoveries: FirstOf
    reviews: list[Any]
    stopped: list[Issue]
    stopped_count: int
    parked_count: int
    crashing_count: int
    review_count: int
    alerts: list[LandingAlert]
    alert_count: int
    crew: Crew
    overruns: list[Any]
    unlimited: str

    @property
    def count(self) -> int:
        work = self.parked_count + self.crashing_count + self.recoveries.total + self.review_count
        return (
            work
            + self.question_count
            + self.stopped_count
            + self.alert_count
            + len(self.crew.stuck)
            + bool(self.crew.missed)
            + len(self.overruns)
            + bool(self.unlimited)
        )


def needs_you(actor: Actor, now: datetime) -> NeedsYou:
    """The longest waiting of each kind."""
    parked = parked_tasks(actor.workspace)
    crashing = pool.cooling_after_crashes(actor.workspace, now)
    crashing = crashing.order_by("crash_wait_until").prefetch_related("project")
    in_review = Issue.objects.filter(FOR_A_PERSON, workspace=actor.workspace)
    in_review = in_review.exclude(project__in=_closed_projects(actor.workspace))
    oldest = in_review.order_by("updated_at").defer("description").prefetch_related("project")
    claims = claims_in_force(actor.workspace, now)
    failing = claims.filter(release_requested_at=None).exclude(failure="")
    stopped = discovery.stopped(actor.workspace).defer("description")
    questions = comments.open_questions(actor.workspace)
    alerts = LandingAlert.objects.filter(
        project__workspace=actor.workspace, project__status=Project.Status.ACTIVE
    )
    first_alerts = list(alerts.select_related("project", "issue").order_by("pk")[:SHOWN_OF_A_KIND])
    return NeedsYou(
        alerts=first_alerts,
        alert_count=count_up_to(alerts) if first_alerts else 0,
        questions=list(questions.select_related("project", "issue", "case")[:SHOWN_OF_A_KIND]),
        question_count=count_up_to(questions),
        parked=with_last_attempt(actor, list(parked[:SHOWN_OF_A_KIND])),
        crashing=with_last_attempt(actor, list(crashing[:SHOWN_OF_A_KIND])),
        recoveries=visible_claims(actor.workspace, now, pk__in=failing.values("pk")),
        reviews=_reviews(actor, list(oldest[:SHOWN_OF_A_KIND]), claims),
        stopped=list(stopped[:SHOWN_OF_A_KIND]),
        stopped_count=count_up_to(stopped),
        parked_count=count_up_to(parked),
        crashing_count=count_up_to(crashing),
        review_count=count_up_to(in_review),
        crew=crew(actor, now),
        overruns=spent_budgets(actor, now),
        unlimited=unlimited_spending(actor.workspace, now),
    )


def parked_tasks(workspace: Workspace) -> QuerySet[Task]:
    return pool.parked(workspace).order_by("parked_at").prefetch_related("project")


def with_last_attempt(actor: Actor, tasks: Sequence[Task]) -> list[Any]:
    attempts = _last_leases(tasks)
    return [
        WithExtras(
            task, attempt=attempts.get(task.work_key), may_steer=manages(actor, task.project)
        )
        for task in tasks
    ]


def _last_leases(tasks: Iterable[Task]) -> dict[str, Lease]:
    latest = [task.its_leases & Q(generation=task.generation) for task in tasks]
    leases = Lease.objects.filter(reduce(or_, latest, Q(pk__in=[])))
    return {lease.work_key: lease for lease in leases.select_related("agent")}


def _reviews(actor: Actor, issues: list[Issue], claims: QuerySet[Claim]) -> list[Any]:
    leases = _last_leases(Task.objects.filter(issue__in=issues, source=Source.BUG)).values()
    attempts = {lease.issue_id: lease for lease in leases}
    holders = {
        claim.issue_id: claim.agent
        for claim in claims.filter(issue__in=issues).select_related("agent")
    }
    return [
        WithExtras(
            issue,
            attempt=attempts.get(issue.pk),
            may_close=may_close(actor, issue.project, holders.get(issue.pk)),
        )
        for issue in issues
    ]


def _closed_projects(workspace: Workspace) -> QuerySet[Project]:
    return workspace.projects.exclude(status=Project.Status.ACTIVE)
