"""What was done, failed or expired, and what waits for a person.

Each outcome is a few querysets with the same annotations, so they are counted and listed alike.
The board, the digest and an agent's page all count here.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple, Self

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Coalesce, Concat, NullIf, Replace

from holds import credit
from holds.models import FINISHING, IS_CLAIM, IS_LEASE, Hold, Outcome, Update
from inbox import pool
from inbox.digest.targets import deleted_among
from inbox.models import Parked
from inbox.sources.bugs import Bugs
from tracker import comments, discovery
from tracker.models import Issue, LandingAlert, Project
from tracker.submissions import BUILDING, FOR_A_PERSON
from workspaces.models import Agent, LogEntry, Workspace

OUTCOMES = ("done", "failed", "expired", "waiting")
COLUMNS = ("how", "target_id", "heading", "agent_name", "moment", "remark")
COMPLETIONS = {"": "completed", "approve": "approved", "request_changes": "changes_requested"}
"""By a completed lease's `reason`. Landings have a list of their own."""


@dataclass(frozen=True)
class Period:
    workspace: Workspace
    project_key: str
    since: datetime
    until: datetime | None
    """None runs up to and including now."""
    now: datetime
    agent: Agent | None = None
    """Counts only its holds. What waits is not narrowed."""

    @classmethod
    def last(
        cls, length: timedelta, workspace: Workspace, now: datetime, agent: Agent | None = None
    ) -> Self:
        return cls(workspace, "", now - length, None, now, agent)

    def rows(self, outcome: str) -> list[QuerySet]:
        """What waits is listed however long ago it began, so that no digest hides it."""
        if outcome != "waiting":
            return [endings.listed(self) for endings in _endings(outcome, self.now)]
        wanted = Q(moment__lt=self.until) if self.until else Q()
        wanted &= Q(in_project=self.project_key) if self.project_key else Q()
        return [rows.filter(wanted).order_by() for rows in _waiting(self)]

    def covers(self, moment: str, project_key: str) -> Q:
        """The filter for rows that have their time and their project in these columns."""
        bounds = {
            f"{moment}__gte": self.since,
            f"{moment}__lt": self.until,
            project_key: self.project_key,
        }
        return Q(**{lookup: value for lookup, value in bounds.items() if value})

    def count(self, outcome: str, most: int | None = None) -> int:
        """Of what has ended. With `most`, a page that is polled stops counting there."""
        first, *rest = (endings.within(self) for endings in _endings(outcome, self.now))
        ids = first.union(*rest, all=True)
        return len(ids[:most]) if most else ids.count()

    def count_by_agent(self, outcome: str) -> Counter[str | None]:
        counts: Counter[str | None] = Counter()
        for rows in self.rows(outcome):
            counts.update(dict(rows.values_list("agent_name").annotate(Count("pk"))))
        return counts

    def newest(self, outcome: str, limit: int, offset: int = 0) -> list[dict[str, Any]]:
        found = [
            row
            for rows in self.rows(outcome)
            for row in rows.order_by("-moment", "-pk").values(*COLUMNS)[: offset + limit]
        ]
        shown = sorted(found, key=lambda row: row["moment"], reverse=True)[offset : offset + limit]
        gone = deleted_among(self.workspace, {row["target_id"] for row in shown})
        return [row | {"deleted": row["target_id"] in gone} for row in shown]


class Endings(NamedTuple):
    """The ids of the holds or updates that have one outcome, and what a list shows of them."""

    rows: QuerySet
    how: Any
    moment: str = "ended_at"
    remark: Any = F("last_note")
    of_hold: str = ""

    def within(self, period: Period) -> QuerySet:
        # Either column alone, so that the planner takes the index that fits.
        name, owner = ("agent", period.agent) if period.agent else ("workspace", period.workspace)
        during = period.covers(self.moment, f"{self.of_hold}project_key")
        return self.rows.filter(during, **{f"{self.of_hold}{name}": owner})

    def listed(self, period: Period) -> QuerySet:
        return self.within(period).annotate(
            how=self.how,
            target_id=F(f"{self.of_hold}target"),
            heading=F(f"{self.of_hold}title"),
            agent_name=F(f"{self.of_hold}agent__name"),
            moment=F(self.moment),
            remark=self.remark,
        )


def _endings(outcome: str, now: datetime) -> list[Endings]:
    return _expired(now) if outcome == "expired" else {"done": _done, "failed": _failed}[outcome]()


@cache  # These take longer to build than to run.
def _done() -> list[Endings]:
    holds = Hold.objects.values_list("pk")
    completed = holds.filter(IS_LEASE, outcome=Outcome.COMPLETED, reason__in=COMPLETIONS)
    as_what = Case(*(When(reason=reason, then=Value(how)) for reason, how in COMPLETIONS.items()))
    # A claim that someone else closed is not its holder's work.
    by_holder = Exists(Update.objects.filter(hold=OuterRef("pk"), action__in=FINISHING))
    on_time = holds.filter(IS_CLAIM, by_holder, ~_has_completed_lease("ended_at"))
    late = holds.filter(~_has_completed_lease("merged_late_at"), merged_late_at__isnull=False)
    was_merged = Q(outcome=Outcome.MERGED)
    return [
        Endings(completed, as_what),
        Endings(
            on_time,
            Case(When(was_merged, Value("merged")), default=Value("completed")),
            remark=Case(
                When(was_merged, "commit"), default=credit.last_word(), output_field=TextField()
            ),
        ),
        Endings(late, Value("merged"), "merged_late_at", F("commit")),
    ]


def _has_completed_lease(finished_at: str) -> Exists:
    """Work that had both a claim and a lease counts once, by the lease."""
    during = {"ended_at__gte": OuterRef("started_at"), "ended_at__lte": OuterRef(finished_at)}
    # Only its own holder can have had a lease on the issue meanwhile.
    its_own = Hold.objects.filter(BUILDING, issue=OuterRef("issue"))
    return Exists(its_own.filter(outcome=Outcome.COMPLETED, **during))


@cache
def _failed() -> list[Endings]:
    leases = Hold.objects.values_list("pk").filter(IS_LEASE)
    reports = Update.objects.values_list("pk").filter(action="failure").order_by()
    landings = leases.filter(outcome=Outcome.COMPLETED, reason__in=("conflict", "check_failed"))
    return [
        Endings(leases.filter(failed=True), Value("failed")),
        Endings(landings, Value("landing_failed")),
        Endings(reports, Value("failed"), "at", F("note"), of_hold="hold__"),
    ]


def _expired(now: datetime) -> list[Endings]:
    holds = Hold.objects.values_list("pk")
    unrecorded = holds.filter(ended_at=None, release_requested_at=None, expires_at__lte=now)
    return [
        endings
        for kind, outcome in ((IS_LEASE, Outcome.EXPIRED), (IS_CLAIM, Outcome.ABANDONED))
        for endings in (
            Endings(holds.filter(kind, outcome=outcome), Value(outcome.value)),
            Endings(unrecorded.filter(kind), Value(outcome.value), "expires_at"),
        )
    ]


def _waiting(period: Period) -> list[QuerySet]:
    workspace = period.workspace
    leases = Hold.objects.filter(IS_LEASE, workspace=workspace).order_by("-generation")
    on_twin = Q(case=OuterRef("case"), work_key=OuterRef("work_key"))
    on_task = leases.filter(Q(target=OuterRef("task_id")) | on_twin)
    last_word = Coalesce(NullIf("question", Value(""), output_field=TextField()), "last_note")
    of_task = {
        "target_id": F("task_id"),
        "heading": F("title"),
        "agent_name": Subquery(on_task.values("agent__name")[:1]),
        "remark": Subquery(on_task.values(last_word=last_word)[:1]),
        "in_project": F("project_key"),
    }
    parked = pool.parked(workspace).annotate(moment=F("parked_at"), **of_task)
    crashing = pool.cooling_after_crashes(workspace, period.now).annotate(
        how=Value("cooling"), moment=Subquery(on_task.values("expires_at")[:1]), **of_task
    )
    builder = credit.builders().filter(issue=OuterRef("pk"))
    in_review = Issue.objects.filter(
        FOR_A_PERSON, workspace=workspace, project__status=Project.Status.ACTIVE
    ).annotate(
        how=Value("in_review"),
        target_id=Concat(Value(Bugs().task_id("")), "ref"),
        heading=F("title"),
        agent_name=Subquery(builder.values("agent__name")[:1]),
        moment=F("updated_at"),
        remark=Subquery(builder.values("last_word")[:1]),
        in_project=F("project__key"),
    )
    filers = LogEntry.objects.filter(workspace=workspace, target=OuterRef("ref"))
    filer = filers.filter(action="issue.chain_stopped").values(
        name=Replace("actor", Value("agent:"))
    )
    on_hold = discovery.stopped(workspace).annotate(
        how=Value("on_hold"),
        target_id=Concat(Value(Bugs().task_id("")), "ref"),
        heading=F("title"),
        agent_name=Subquery(filer[:1]),
        moment=F("created_at"),
        remark=F("on_hold"),
        in_project=F("project__key"),
    )
    asked = comments.open_questions(workspace).annotate(
        how=Value("question"),
        target_id=Coalesce("issue__ref", "case__ref", "project__key"),
        heading=Coalesce("issue__title", "case__title", "project__name"),
        agent_name=Replace("author", Value("agent:")),
        moment=F("created_at"),
        remark=F("text"),
        in_project=F("project__key"),
    )
    alerts = LandingAlert.objects.filter(
        project__workspace=workspace, project__status=Project.Status.ACTIVE
    ).annotate(
        how=F("problem"),
        target_id=Coalesce("issue__ref", "project__key"),
        heading=Coalesce("issue__title", "project__name"),
        agent_name=Replace("raised_by", Value("agent:")),
        moment=F("raised_at"),
        remark=F("note"),
        in_project=F("project__key"),
    )
    broken = Hold.objects.in_force(period.now).filter(
        IS_CLAIM, ~Q(failure=""), workspace=workspace, release_requested_at=None
    )
    reports = Update.objects.filter(hold=OuterRef("pk"), action="failure").order_by("-pk")
    to_recover = broken.annotate(
        how=Value("recovery_required"),
        target_id=F("target"),
        heading=F("title"),
        agent_name=F("agent__name"),
        moment=Subquery(reports.values("at")[:1]),
        remark=F("failure"),
        in_project=F("project_key"),
    )
    return [
        parked.filter(parked=Parked.QUESTION).annotate(how=Value("question")),
        parked.exclude(parked=Parked.QUESTION).annotate(how=Value("parked")),
        asked,
        crashing,
        in_review,
        on_hold,
        alerts,
        to_recover,
    ]
