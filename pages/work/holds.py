"""Who holds what now, and what has just ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import Case, Exists, OuterRef, QuerySet, When
from django.db.models.functions import Coalesce

from claims.models import Claim
from holds.models import IS_LEASE, WITH_HOLDER, Hold
from holds.permissions import may_end_hold
from inbox.digest.targets import deleted_among
from leases.models import Lease
from operations.fields import WithExtras
from pages.work import overlaps
from pages.work.outcomes import Badge, badge_of, step_of
from tracker.models import Project
from tracker.permissions import may_steer
from workspaces.actors import Actor
from workspaces.models import Agent, Workspace

Shown = TypeVar("Shown", bound=list[Any])

HOLDS_SHOWN = 25
RECENT = timedelta(hours=24)
NEARLY_OVER = 0.2
"""The share of its time to live below which a lease is drawn as running out."""
TITLE_NOW = Case(
    When(IS_LEASE, then="title"), default=Coalesce("issue__title", "project__name", "title")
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


def in_progress(actor: Actor, now: datetime) -> tuple[FirstOf, FirstOf]:
    """`live_leases` and `visible_claims`, with one look for the overlaps of both."""
    leases, claims = _leases(actor, now), _claims(actor.workspace, now)
    _mark([*leases, *claims], now)
    return leases, claims


def live_leases(actor: Actor, now: datetime, **only: Any) -> FirstOf:
    return _mark(_leases(actor, now, **only), now)


def visible_claims(workspace: Workspace, now: datetime, **only: Any) -> FirstOf:
    return _mark(_claims(workspace, now, **only), now)


def _mark(holds: Shown, now: datetime) -> Shown:
    marks = overlaps.marks([hold.pk for hold in holds], now)
    for hold in holds:
        hold.overlap = marks.get(hold.pk)
    return holds


def _leases(actor: Actor, now: datetime, **only: Any) -> FirstOf:
    """Oldest first, so that a heartbeat moves no row."""
    live = Lease.objects.in_force(now).filter(workspace=actor.workspace)
    # Sorted here: ORDER BY would tempt the planner away from the index of open leases.
    agents = dict(live.filter(**only).values_list("pk", "agent"))
    first = Lease.objects.filter(pk__in=sorted(agents)[:HOLDS_SHOWN])
    leases = list(first.select_related(WITH_HOLDER).order_by("pk"))
    projects = _projects(actor.workspace, leases)
    # The cap is on all of an agent's leases, also those that this page leaves out.
    of_holders = live.filter(agent__in={lease.agent_id for lease in leases})
    held = Counter(of_holders.values_list("agent", flat=True) if only else agents.values())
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
                at_cap=held[lease.agent_id] >= actor.workspace.lease_cap_of(lease.agent),
                may_revoke=project is not None and may_steer(actor, project, lease.agent),
            )
        )
    return FirstOf(shown, len(agents))


def _claims(workspace: Workspace, now: datetime, **only: Any) -> FirstOf:
    """Those in force, then the lapsed ones that nobody has dismissed; each newest first."""
    visible = Claim.objects.visible().filter(workspace=workspace, **only)
    in_force = set(visible.in_force(now).values_list("pk", flat=True))
    ids = sorted(visible.values_list("pk", flat=True), key=lambda pk: (pk not in in_force, -pk))
    first = with_target(Claim.objects.filter(pk__in=ids[:HOLDS_SHOWN]))
    claims = sorted(first, key=lambda claim: ids.index(claim.pk))
    return FirstOf(claims, len(ids))


def claims_in_force(workspace: Workspace, now: datetime) -> QuerySet[Claim]:
    return Claim.objects.visible().in_force(now).filter(workspace=workspace)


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
    leases = Lease.objects.alias(over_at=Coalesce("ended_at", "expires_at")).filter(
        ~Exists(_later_leases()),
        ~Exists(Lease.objects.filter(issue=OuterRef("issue"), pk__gt=OuterRef("pk"))),
        ~Exists(_later_claims()),
        workspace=workspace,
    )
    claims = Claim.objects.filter(workspace=workspace, superseded=False)
    on_time = claims.filter(ended_at__gt=since, lapsed_as="", merged_late_at=None)
    candidates = (
        leases.filter(ended_at__gt=since).order_by("-ended_at")[:most],
        leases.filter(ended_at=None, expires_at__lte=now, expires_at__gt=since),
        on_time.order_by("-ended_at")[:most],
        claims.filter(merged_late_at__gt=since).order_by("-merged_late_at")[:most],
    )
    # Ids first: a hold has many columns, and each costs more to name than to read.
    ids = [pk for holds in candidates for pk in holds.values_list("pk", flat=True)]
    holds = Hold.objects.filter(pk__in=ids).select_related("agent").order_by("pk")
    endings = [
        Ending(hold, hold.merged_late_at or hold.ends_at, outcome, hold.target, hold.title_now)
        for hold in holds.annotate(title_now=TITLE_NOW)
        if (outcome := badge_of(hold, now))
    ]
    latest = sorted(endings, key=lambda ending: ending.at, reverse=True)[:most]
    deleted = deleted_among(workspace, [ending.name for ending in latest])
    return [replace(ending, deleted=ending.name in deleted) for ending in latest]


def _later_leases() -> QuerySet[Lease]:
    same_task = {"workspace": OuterRef("workspace"), "target": OuterRef("target")}
    return Lease.objects.filter(**same_task, generation__gt=OuterRef("generation"))


def _later_claims() -> QuerySet[Claim]:
    return Claim.objects.filter(issue=OuterRef("issue"), started_at__gte=OuterRef("over_at"))


def with_target(claims: QuerySet[Claim]) -> QuerySet[Claim]:
    related = claims.select_related(WITH_HOLDER, "project", "issue__project")
    return related.defer("issue__description", "issue__project__description")


def _projects(workspace: Workspace, holds: Iterable[Hold]) -> dict[str, Project]:
    projects = workspace.projects.filter(key__in={hold.project_key for hold in holds})
    return {project.key: project for project in projects.defer("description")}
