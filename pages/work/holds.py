"""Who holds what now, and what has just ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from claims.models import Claim
from holds.models import WITH_HOLDER, Hold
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

HOLDS_SHOWN = 25
RECENT = timedelta(hours=24)
NEARLY_OVER = 0.2
"""The share of its time to live below which a lease is drawn as running out."""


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


def live_leases(actor: Actor, now: datetime, **only: Any) -> FirstOf:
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
    marks = overlaps.marks(leases, now)
    shown = []
    for lease in leases:
        left = (lease.expires_at - now).total_seconds()
        project = projects.get(lease.project_key)
        shown.append(
            WithExtras(
                lease,
                step=step_of(lease),
                overlap=marks.get(lease.pk),
                seconds_left=int(left),
                running_out=left < lease.ttl_seconds * NEARLY_OVER,
                at_cap=held[lease.agent_id] >= actor.workspace.lease_cap_of(lease.agent),
                may_revoke=project is not None and may_steer(actor, project, lease.agent),
            )
        )
    return FirstOf(shown, len(agents))


def visible_claims(workspace: Workspace, now: datetime, **only: Any) -> FirstOf:
    """Those in force, then the lapsed ones that nobody has dismissed; each newest first."""
    visible = Claim.objects.visible().filter(workspace=workspace, **only)
    in_force = set(visible.in_force(now).values_list("pk", flat=True))
    ids = sorted(visible.values_list("pk", flat=True), key=lambda pk: (pk not in in_force, -pk))
    first = with_target(Claim.objects.filter(pk__in=ids[:HOLDS_SHOWN]))
    claims = sorted(first, key=lambda claim: ids.index(claim.pk))
    marks = overlaps.marks(claims, now)
    return FirstOf((WithExtras(claim, overlap=marks.get(claim.pk)) for claim in claims), len(ids))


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
    leases = (
        Lease.objects.filter(workspace=workspace)
        .alias(over_at=Coalesce("ended_at", "expires_at"))
        .exclude(Exists(_later_leases()))
        .exclude(Exists(Lease.objects.filter(issue=OuterRef("issue"), pk__gt=OuterRef("pk"))))
        .exclude(Exists(_later_claims()))
        .select_related("agent")
    )
    recorded = leases.filter(ended_at__gt=now - RECENT).order_by("-ended_at")[:most]
    unrecorded = leases.filter(ended_at=None, expires_at__lte=now, expires_at__gt=now - RECENT)
    endings = [
        Ending(lease, lease.ends_at, outcome, lease.target, lease.title)
        for lease in [*recorded, *unrecorded]
        if (outcome := badge_of(lease, now))
    ]
    claims = with_target(Claim.objects.filter(workspace=workspace, superseded=False))
    on_time = claims.filter(ended_at__gt=now - RECENT, lapsed_as="", merged_late_at=None)
    late = claims.filter(merged_late_at__gt=now - RECENT).order_by("-merged_late_at")
    endings += [
        Ending(claim, claim.merged_late_at or claim.ends_at, outcome, claim.target, title_of(claim))
        for claim in [*on_time.order_by("-ended_at")[:most], *late[:most]]
        if (outcome := badge_of(claim, now))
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
