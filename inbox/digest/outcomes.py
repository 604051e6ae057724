"""What was done, failed or expired, and what waits for a person.

Each outcome is a few querysets with the same annotations, so they are counted and listed alike.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat, NullIf

from claims.models import Claim, ClaimUpdate
from inbox import pool
from inbox.models import Parked
from leases.models import Lease
from tracker.models import Issue, Project
from workspaces.models import Workspace

OUTCOMES = ("done", "failed", "expired", "waiting")
COLUMNS = ("how", "target_id", "heading", "agent_name", "moment", "remark")
CLAIM_TITLE = Coalesce("issue__title", "project__name")


@dataclass(frozen=True)
class Period:
    workspace: Workspace
    project_key: str
    since: datetime
    until: datetime | None
    """None runs up to and including now."""
    now: datetime

    def rows(self, outcome: str) -> list[QuerySet]:
        """What waits is listed however long ago it began, so that no digest hides it."""
        wanted = Q() if outcome == "waiting" else Q(moment__gte=self.since)
        wanted &= Q(moment__lt=self.until) if self.until else Q()
        wanted &= Q(in_project=self.project_key) if self.project_key else Q()
        return [rows.filter(wanted).order_by() for rows in SOURCES[outcome](self)]

    def count_by_agent(self, outcome: str) -> Counter[str | None]:
        counts: Counter[str | None] = Counter()
        for rows in self.rows(outcome):
            counts.update(dict(rows.values_list("agent_name").annotate(Count("pk"))))
        return counts

    def newest(self, outcome: str, limit: int) -> list[dict[str, Any]]:
        found = [
            row
            for rows in self.rows(outcome)
            for row in rows.order_by("-moment", "-pk").values(*COLUMNS)[:limit]
        ]
        return sorted(found, key=lambda row: row["moment"], reverse=True)[:limit]


def _done(period: Period) -> list[QuerySet]:
    completed = Lease.objects.filter(workspace=period.workspace, recorded_state="completed")
    # A claim that someone else closed is not its holder's work; one with a lease counts once.
    finished = Claim.objects.filter(
        ~Exists(completed.filter(issue=OuterRef("issue"), ended_at=OuterRef("ended_at"))),
        workspace=period.workspace,
        last_activity_at=F("ended_at"),
    )
    by_holder = Exists(ClaimUpdate.objects.filter(claim=OuterRef("pk"), action="complete"))
    return [
        _leases(completed, "completed", "ended_at"),
        _claims(finished.filter(end_reason="merged"), "merged", F("ended_at"), F("commit")),
        _claims(finished.filter(by_holder), "completed", F("ended_at")),
    ]


def _failed(period: Period) -> list[QuerySet]:
    leases = Lease.objects.filter(workspace=period.workspace, failed=True)
    reports = ClaimUpdate.objects.filter(claim__workspace=period.workspace, action="failure")
    return [
        _leases(leases, "failed", "ended_at"),
        reports.annotate(
            how=Value("failed"),
            target_id=F("claim__target"),
            heading=Coalesce("claim__issue__title", "claim__project__name"),
            agent_name=F("claim__agent__name"),
            moment=F("at"),
            remark=F("note"),
            in_project=F("claim__project_key"),
        ),
    ]


def _expired(period: Period) -> list[QuerySet]:
    leases = Lease.objects.filter(workspace=period.workspace)
    unswept = Q(ended_at=None, release_requested_at=None, abandon_at__lte=period.now)
    claims = Claim.objects.filter(Q(end_reason="abandoned") | unswept, workspace=period.workspace)
    return [
        _leases(leases.filter(recorded_state="expired"), "expired", "ended_at"),
        _leases(leases.filter(ended_at=None, expires_at__lte=period.now), "expired", "expires_at"),
        _claims(claims, "abandoned", F("abandon_at")),
    ]


def _waiting(period: Period) -> list[QuerySet]:
    workspace = period.workspace
    newest_first = Lease.objects.filter(workspace=workspace).order_by("-generation")
    on_twin = Q(case=OuterRef("case"), slot=OuterRef("slot"))
    on_task = newest_first.filter(Q(task_id=OuterRef("task_id")) | on_twin)
    on_issue = newest_first.filter(task_id=OuterRef("target_id"))
    said = Coalesce(NullIf("question", Value(""), output_field=TextField()), "note")
    of_task = {
        "target_id": F("task_id"),
        "heading": F("title"),
        "agent_name": Subquery(on_task.values("agent__name")[:1]),
        "remark": Subquery(on_task.values(said=said)[:1]),
        "in_project": F("project_key"),
    }
    parked = pool.parked(workspace).annotate(moment=F("parked_at"), **of_task)
    crashing = pool.cooling_after_crashes(workspace, period.now).annotate(
        how=Value("cooling"), moment=Subquery(on_task.values("expires_at")[:1]), **of_task
    )
    in_review = Issue.objects.filter(
        workspace=workspace, status=Issue.Status.IN_REVIEW, project__status=Project.Status.ACTIVE
    ).annotate(
        how=Value("in_review"),
        target_id=Concat(Value("bug:"), "ref"),
        heading=F("title"),
        agent_name=Subquery(on_issue.values("agent__name")[:1]),
        moment=F("updated_at"),
        remark=Subquery(on_issue.values("note")[:1]),
        in_project=F("project__key"),
    )
    broken = Claim.objects.in_force(period.now).filter(
        ~Q(failure=""), workspace=workspace, release_requested_at=None
    )
    reports = ClaimUpdate.objects.filter(claim=OuterRef("pk"), action="failure").order_by("-pk")
    return [
        parked.filter(parked=Parked.QUESTION).annotate(how=Value("question")),
        parked.exclude(parked=Parked.QUESTION).annotate(how=Value("parked")),
        crashing,
        in_review,
        _claims(broken, "recovery_required", Subquery(reports.values("at")[:1]), F("failure")),
    ]


def _leases(leases: QuerySet[Lease], how: str, column: str) -> QuerySet:
    return leases.annotate(
        how=Value(how),
        target_id=F("task_id"),
        heading=F("title"),
        agent_name=F("agent__name"),
        moment=F(column),
        remark=F("note"),
        in_project=F("project_key"),
    )


def _claims(claims: QuerySet[Claim], how: str, moment: Any, remark: Any = None) -> QuerySet:
    return claims.annotate(
        how=Value(how),
        target_id=F("target"),
        heading=CLAIM_TITLE,
        agent_name=F("agent__name"),
        moment=moment,
        remark=remark or Value(""),
        in_project=F("project_key"),
    )


SOURCES = {"done": _done, "failed": _failed, "expired": _expired, "waiting": _waiting}
