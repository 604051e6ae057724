"""What waits for a person, and whether for this one.

A new kind is a function in `KINDS`, and a template of that name in `templates/board/needs`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from claims.models import Claim
from holds.costs.models import Spending, day_of
from holds.credit import builders_of
from inbox import pool
from inbox.models import Parked, Task
from intake.models import GitHubSync
from operations.fields import WithExtras
from pages.frame.listing import MOST_COUNTED
from pages.work.budgets import spent_budgets, unlimited_spending
from pages.work.holds import RECENT, Holding, may_close, with_target
from pages.work.parked import parked_tasks, with_last_attempt
from pages.work.runners import Crew, crew
from runners.api import may_dismiss
from tracker import comments, discovery, left_work
from tracker.models import Assignment, Issue, LandingAlert, Project
from tracker.models.common import WITH_ASSIGNEE
from tracker.submissions import FOR_A_PERSON
from workspaces.actors import Actor
from workspaces.models import Agent

Rows = QuerySet[Any] | Sequence[Any]

OF_A_REVIEW = (
    *("ref", "title", "status", "branch", "commit", "approved_at", "updated_at"),
    "project__lead",
)
OF_A_BUILDER = (
    *("issue", "branch", "commit", "links", "diffstat", "check_command", "check_passed"),
    "agent__name",
)


class Found(NamedTuple):
    """Rows of one kind, the longest waiting first."""

    yours: Rows
    others: Rows = ()
    """Those that the reader can do nothing about."""
    complete: Callable[[list[Any]], list[Any]] = list
    """Adds what the template needs to the rows that are drawn."""


@dataclass(frozen=True)
class Reader:
    actor: Actor
    now: datetime

    @cached_property
    def holding(self) -> Holding:
        return Holding(self.actor, self.now)

    @cached_property
    def parked(self) -> QuerySet[Task]:
        return parked_tasks(self.actor.workspace)

    @cached_property
    def has_spent_lately(self) -> bool:
        """Where no agent reports its usage, the board need not sum any."""
        since = day_of(self.now - RECENT)
        return Spending.objects.filter(workspace=self.actor.workspace, day__gte=since).exists()

    @cached_property
    def crew(self) -> Crew:
        return crew(self.actor, self.now)

    @cached_property
    def leads(self) -> list[Project]:
        return list(self.actor.workspace.projects.filter(lead=self.actor.member))

    @cached_property
    def stranded(self) -> Q | None:
        return left_work.with_the_absent(self.actor.workspace)

    def for_managers(self, rows: QuerySet[Any], or_if: Q | None = None) -> Found:
        """Of rows with a `project_key`."""
        if self.actor.is_admin:
            return Found(rows)
        yours = Q(project_key__in=[project.key for project in self.leads]) | (or_if or Q())
        return Found(rows.filter(yours), rows.exclude(yours))


@dataclass
class Waiting:
    rows: list[tuple[str, Any]] = field(default_factory=list)
    """Each with its template."""
    count: int = 0

    @property
    def left_out(self) -> int:
        return self.count - len(self.rows)


class NeedsYou(NamedTuple):
    yours: Waiting
    others: Waiting


def needs_you(reader: Reader, most_of_a_kind: int) -> NeedsYou:
    needs = NeedsYou(Waiting(), Waiting())
    for kind, find in KINDS.items():
        found = find(reader)
        for waiting, rows in ((needs.yours, found.yours), (needs.others, found.others)):
            if count := _count(rows):
                drawn = found.complete(list(rows[:most_of_a_kind]))
                waiting.rows += [(f"board/needs/{kind}.html", row) for row in drawn]
                waiting.count += count
    return needs


def _count(rows: Rows) -> int:
    """There are few or none as a rule, and ids take less to ask for than a capped count."""
    if isinstance(rows, QuerySet):
        rows = rows.order_by().values_list("pk")[: MOST_COUNTED + 1]
    return len(rows)


def _split(rows: Sequence[Any], is_yours: Callable[[Any], object]) -> Found:
    return Found([row for row in rows if is_yours(row)], [row for row in rows if not is_yours(row)])


def _missed_runner(reader: Reader) -> Found:
    missed = reader.crew.missed
    return _split([missed] if missed else [], lambda runner: runner.may_dismiss)


def _stuck_runners(reader: Reader) -> Found:
    return _split(reader.crew.stuck, partial(may_dismiss, reader.actor))


def _spent_budgets(reader: Reader) -> Found:
    return _split(spent_budgets(reader.actor, reader.now), lambda overrun: overrun.change_at)


def _unlimited_spending(reader: Reader) -> Found:
    words = reader.has_spent_lately and unlimited_spending(reader.actor.workspace, reader.now)
    return _split(
        [words] if words else [],
        lambda _: reader.actor.is_admin or any(project.has_budget for project in reader.leads),
    )


def _stuck_syncs(reader: Reader) -> Found:
    stuck = GitHubSync.objects.filter(
        needs_a_person=True,
        connection__project__workspace=reader.actor.workspace,
        connection__project__status=Project.Status.ACTIVE,
    )
    rows = stuck.select_related("connection__project").defer("marks").order_by("pk")
    return Found(rows) if reader.actor.is_admin else Found((), rows)


def _landing_alerts(reader: Reader) -> Found:
    alerts = LandingAlert.objects.filter(
        project__workspace=reader.actor.workspace, project__status=Project.Status.ACTIVE
    )
    return Found(alerts.select_related("project", "issue").order_by("pk"))


def _thread_questions(reader: Reader) -> Found:
    questions = comments.open_questions(reader.actor.workspace)
    return Found(questions.select_related("project", "issue", "case"))


def _parking_questions(reader: Reader) -> Found:
    return _to_requeue(reader, reader.parked.filter(parked=Parked.QUESTION))


def _parked(reader: Reader) -> Found:
    return _to_requeue(reader, reader.parked.exclude(parked=Parked.QUESTION))


def _crashing(reader: Reader) -> Found:
    tasks = pool.cooling_after_crashes(reader.actor.workspace, reader.now)
    return _to_requeue(reader, tasks.order_by("crash_wait_until"))


def _to_requeue(reader: Reader, tasks: QuerySet[Task]) -> Found:
    return reader.for_managers(tasks)._replace(complete=partial(with_last_attempt, reader.actor))


def _recoveries(reader: Reader) -> Found:
    claims = reader.holding.claims
    failing = [claim.pk for claim in claims if claim.failure and not claim.release_requested_at]
    if not failing:
        return Found(())
    oldest = with_target(Claim.objects.filter(pk__in=failing)).order_by("last_activity_at")
    return reader.for_managers(oldest, or_if=Q(agent__member=reader.actor.member))


def _stopped_chains(reader: Reader) -> Found:
    return Found(discovery.stopped(reader.actor.workspace).defer("description"))


def _stranded_issues(reader: Reader) -> Found:
    if reader.stranded is None:
        return Found(())
    issues = Issue.objects.filter(reader.stranded).defer("description")
    return Found(issues.select_related(*WITH_ASSIGNEE).order_by("pk"))


def _stranded_cases(reader: Reader) -> Found:
    if reader.stranded is None:
        return Found(())
    assignments = Assignment.objects.filter(reader.stranded)
    return Found(assignments.select_related("case", *WITH_ASSIGNEE).order_by("pk"))


def _reviews(reader: Reader) -> Found:
    workspace = reader.actor.workspace
    active = Q(workspace=workspace, project__status=Project.Status.ACTIVE)
    issues = Issue.objects.filter(FOR_A_PERSON, active).select_related("project")
    oldest = issues.order_by("updated_at").only(*OF_A_REVIEW)
    return Found(oldest, complete=partial(_with_builders, reader))


def _with_builders(reader: Reader, issues: list[Issue]) -> list[Any]:
    builders, ids = builders_of(issues, only=OF_A_BUILDER), {issue.pk for issue in issues}
    claims = [claim for claim in reader.holding.claims if claim.issue in ids]
    agents = Agent.objects.in_bulk({claim.agent for claim in claims})
    holders = {claim.issue: agents[claim.agent] for claim in claims}
    return [
        WithExtras(
            issue,
            attempt=builders.get(issue.pk),
            may_close=may_close(reader.actor, issue.project, holders.get(issue.pk)),
        )
        for issue in issues
    ]


KINDS: dict[str, Callable[[Reader], Found]] = {
    "missed_runner": _missed_runner,
    "stuck_runner": _stuck_runners,
    "spent_budget": _spent_budgets,
    "unlimited_spending": _unlimited_spending,
    "stuck_sync": _stuck_syncs,
    "landing_alert": _landing_alerts,
    "thread_question": _thread_questions,
    "parking_question": _parking_questions,
    "parked": _parked,
    "crashing": _crashing,
    "recovery": _recoveries,
    "stopped_chain": _stopped_chains,
    "stranded_issue": _stranded_issues,
    "stranded_case": _stranded_cases,
    "review": _reviews,
}
"""In the order in which they are drawn: first what holds up all the work."""
