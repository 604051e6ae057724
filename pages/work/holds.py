"""Who holds what now, and what has just ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, cached_property
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.db.models.functions import Coalesce

from claims.models import Claim
from holds.models import IS_LEASE, WITH_HOLDER, ClaimColumns, Hold, HoldQuerySet
from holds.who_may_end import may_end_hold
from inbox.digest.targets import deleted_among
from leases.models import Lease
from operations.fields import WithExtras
from pages.work import overlaps
from pages.work.outcomes import Badge, badge_of, step_of
from tracker.models import Project
from tracker.permissions import may_steer
from workspaces.actors import Actor
from workspaces.models import Agent, Workspace

HOLDS_SHOWN = 25
RECENT = timedelta(hours=24)
NEARLY_OVER = 0.2
"""The share of its time to live below which a lease is drawn as running out."""
TITLE_NOW = Case(
    When(IS_LEASE, then="title"), default=Coalesce("issue__title", "project__name", "title")
)
# A hold has many columns, and each costs more to name than to read.
OF_ANY_HOLD = (
    *("kind", "target", "client", "session_id", "branch", "started_at", "expires_at"),
    *("agent__name", "agent__max_leases", f"{WITH_HOLDER}__username"),
)
OF_A_LEASE = (*OF_ANY_HOLD, "workspace", "title", "project_key", "generation", "ttl_seconds")
OF_A_CLAIM = (
    *OF_ANY_HOLD,
    *(column.name for column in ClaimColumns._meta.fields),
    *("last_activity_at", "ended_at", "reason"),
    *("project__name", "project__lead", "issue__title", "issue__project__lead"),
)
OF_AN_ENDING = (
    *("kind", "target", "expires_at", "ended_at", "release_requested_at", "merged_late_at"),
    *("outcome", "cause", "reason", "question", "failed", "issue", "agent__name"),
)


@dataclass(frozen=True)
class Ending:
    hold: Hold
    at: datetime
    outcome: Badge
    name: str
    """The task's id, or the claim's target."""
    title: str
    deleted: bool = False


class FirstOf(list[Any]):
    """The holds that a panel draws. Open pages are polled, so none draws a thousand."""

    def __init__(self, rows: Iterable[Any], total: int) -> None:
        super().__init__(rows)
        self.total = total


class Holding:
    """The holds in force that match `only`. All that a page asks of them takes one look."""

    def __init__(self, actor: Actor, now: datetime, **only: Any) -> None:
        self.actor, self.now, self.only = actor, now, only

    @cached_property
    def leases(self) -> list[Any]:
        """Oldest first, so that a heartbeat moves no row."""
        live = Lease.objects.in_force(self.now).filter(workspace=self.actor.workspace, **self.only)
        # Sorted here: ORDER BY would tempt the planner away from the index of open leases.
        return sorted(live.values_list("pk", "agent", "target", named=True))

    @cached_property
    def claims(self) -> list[Any]:
        columns = ("pk", "agent", "target", "issue", "failure", "release_requested_at")
        return list(self._visible.in_force(self.now).values_list(*columns, named=True))

    @cached_property
    def _visible(self) -> HoldQuerySet[Claim]:
        return _visible_claims().filter(workspace=self.actor.workspace, **self.only)

    def first_leases(self) -> FirstOf:
        actor, workspace, now = self.actor, self.actor.workspace, self.now
        first = [lease.pk for lease in self.leases[:HOLDS_SHOWN]]
        if not first:
            return FirstOf([], 0)
        rows = Lease.objects.filter(pk__in=first).select_related(WITH_HOLDER).only(*OF_A_LEASE)
        leases = list(rows.order_by("pk"))
        keys = {lease.project_key for lease in leases}
        homes = Project.objects.filter(workspace=workspace, key__in=keys).only("key", "lead")
        projects = {project.key: project for project in homes}
        # The cap is on all of an agent's leases, also those that this page leaves out.
        holders = {lease.agent_id for lease in leases}
        of_holders = Holding(actor, now, agent__in=holders) if self.only else self
        held = Counter(lease.agent for lease in of_holders.leases)
        shown = []
        for lease in leases:
            left = (lease.expires_at - now).total_seconds()
            project = projects.get(lease.project_key)
            shown.append(
                WithExtras(
                    lease,
                    step=step_of(lease),
                    seconds_left=int(left),
                    running_out=left < lease.ttl_seconds * NEARLY_OVER,
                    at_cap=held[lease.agent_id] >= workspace.lease_cap_of(lease.agent),
                    may_revoke=project is not None and may_steer(actor, project, lease.agent),
                )
            )
        return FirstOf(shown, len(self.leases))

    def first_claims(self) -> FirstOf:
        """Those in force, then the lapsed ones that nobody has dismissed; each newest first."""
        in_force = {claim.pk for claim in self.claims}
        visible = self._visible.values_list("pk", flat=True)
        ids = sorted(visible, key=lambda pk: (pk not in in_force, -pk))
        first = with_target(Claim.objects.filter(pk__in=ids[:HOLDS_SHOWN]))
        return FirstOf(sorted(first, key=lambda claim: ids.index(claim.pk)), len(ids))


def live_leases(actor: Actor, now: datetime, **only: Any) -> FirstOf:
    leases = Holding(actor, now, **only).first_leases()
    overlaps.mark(leases, now)
    return leases


def visible_claims(actor: Actor, now: datetime, **only: Any) -> FirstOf:
    claims = Holding(actor, now, **only).first_claims()
    overlaps.mark(claims, now)
    return claims


def project_of(claim: Claim) -> Project:
    project = claim.issue.project if claim.issue else claim.project
    assert project is not None
    return project


def title_of(claim: Claim) -> str:
    return claim.issue.title if claim.issue else project_of(claim).name


def may_close(actor: Actor, project: Project, holder: Agent | None) -> bool:
    return holder is None or may_end_hold(actor, project, holder)


def just_ended(workspace: Workspace, now: datetime, most: int) -> list[Ending]:
    """The latest endings. Once work has a newer hold, its old holder is no longer news."""
    since = now - RECENT
    leases = _latest_leases().values_list("pk").filter(workspace=workspace)
    claims = Claim.objects.values_list("pk").filter(workspace=workspace, superseded=False)
    on_time = claims.filter(ended_at__gt=since, lapsed_as="", merged_late_at=None)
    # Beat records an expiry within seconds, so the long statement for these is seldom needed.
    overdue = Q(workspace=workspace, ended_at=None, expires_at__lte=now, expires_at__gt=since)
    candidates = (
        leases.filter(ended_at__gt=since).order_by("-ended_at")[:most],
        leases.filter(overdue) if Lease.objects.filter(overdue).exists() else (),
        on_time.order_by("-ended_at")[:most],
        claims.filter(merged_late_at__gt=since).order_by("-merged_late_at")[:most],
    )
    ids = [pk for holds in candidates for (pk,) in holds]
    holds = Hold.objects.filter(pk__in=ids).select_related("agent").only(*OF_AN_ENDING)
    endings = [
        Ending(hold, hold.merged_late_at or hold.ends_at, outcome, hold.target, hold.title_now)
        for hold in holds.annotate(title_now=TITLE_NOW).order_by("pk")
        if (outcome := badge_of(hold, now))
    ]
    latest = sorted(endings, key=lambda ending: ending.at, reverse=True)[:most]
    deleted = deleted_among(workspace, [it.name for it in latest if not _has_its_issue(it.hold)])
    return [replace(ending, deleted=ending.name in deleted) for ending in latest]


def _has_its_issue(hold: Hold) -> bool:
    """Its target is an issue, and that is still there."""
    return hold.issue_id is not None and step_of(hold) is None


@cache  # This and the next take longer to build than to run.
def _visible_claims() -> HoldQuerySet[Claim]:
    return Claim.objects.visible()


@cache
def _latest_leases() -> QuerySet[Lease]:
    same_task = {"workspace": OuterRef("workspace"), "target": OuterRef("target")}
    return Lease.objects.alias(over_at=Coalesce("ended_at", "expires_at")).filter(
        ~Exists(Lease.objects.filter(**same_task, generation__gt=OuterRef("generation"))),
        ~Exists(Lease.objects.filter(issue=OuterRef("issue"), pk__gt=OuterRef("pk"))),
        ~Exists(Claim.objects.filter(issue=OuterRef("issue"), started_at__gte=OuterRef("over_at"))),
    )


def with_target(claims: QuerySet[Claim]) -> QuerySet[Claim]:
    return claims.select_related(WITH_HOLDER, "project", "issue__project").only(*OF_A_CLAIM)
