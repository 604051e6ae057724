"""What happens to claims when their targets, their agents or the idle time change."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from claims import replies, transitions
from claims.models import Claim, ClaimQuerySet
from claims.targets import lock_claim
from operations.refusal import Refusal
from tracker.api.issues import IssueReply
from tracker.api.projects import ProjectReply
from tracker.holding import check_may_end_hold
from tracker.models import Issue, Project
from tracker.news import News, announce, changed, finding_holds
from workspaces.actors import Actor
from workspaces.holders import WITH_HOLDER
from workspaces.models import Agent
from workspaces.signals import agent_disabled, idle_time_changed


def connect() -> None:
    changed.connect(end_claims_on_closed_work)
    finding_holds.connect(find_claims)
    agent_disabled.connect(end_claims_of_agent)
    idle_time_changed.connect(apply_idle_time)
    for reply in (ProjectReply, IssueReply):
        reply.extend("claim", replies.DrawnClaimField(), replies.with_drawn_claim())


def end_claims_on_closed_work(news: News, **signal: Any) -> None:
    if not (news.projects or news.issues):
        return
    projects = Project.objects.filter(pk__in=news.projects)
    on_issues = Q(issue__in=news.issues)
    if not news.deleting:
        projects = projects.exclude(status=Project.Status.ACTIVE)
        on_issues &= ~Q(issue__status__in=Issue.UNFINISHED)
    keys = list(projects.values_list("key", flat=True))
    claims = Claim.objects.drawn().filter(
        on_issues | Q(project_key__in=keys), workspace=news.actor.workspace
    )
    freed = []
    for claim in claims.select_related(WITH_HOLDER).order_by("pk"):
        if not claim.is_in_force(news.now):
            transitions.dismiss(news.actor.workspace, claim, news.now)
            continue
        if claim.issue and claim.project_key not in keys:
            holder = replies.holder_of(claim, news.now)
            check_may_end_hold(news.actor, claim.issue.project, claim.agent, holder)
        transitions.end(news.actor, claim, Claim.EndReason.CLOSED, news.now)
        if claim.issue_id and claim.issue_id not in news.issues:
            freed.append(claim.issue_id)
    if freed and not news.deleting:
        # Or their tasks would still look claimed once the project is reopened.
        announce(news.actor, news.now, issues=freed)


def end_claims_of_agent(actor: Actor, agent: Agent, **signal: Any) -> None:
    for claim, now in _each_in_force(actor, Claim.objects.filter(agent=agent)):
        transitions.end(actor, claim, Claim.EndReason.STOPPED, now)


def apply_idle_time(actor: Actor, **signal: Any) -> None:
    for claim, now in _each_in_force(actor, Claim.objects.all()):
        transitions.apply_idle_time(claim, now)


def _each_in_force(actor: Actor, claims: ClaimQuerySet) -> Iterator[tuple[Claim, datetime]]:
    """Each claim under its target's locks; its change is announced when the caller returns."""
    server = Actor.server(actor.workspace, actor.name)
    open_claims = claims.filter(workspace=actor.workspace, ended_at=None)
    for claim_id in open_claims.order_by("project", "issue").values_list("pk", flat=True):
        try:
            claim, target = lock_claim(server, claim_id)
        except Refusal:
            continue  # its target was deleted meanwhile
        now = timezone.now()
        if claim.is_in_force(now):
            yield claim, now
            target.announce(server, now)


def find_claims(issues: Collection[int], now: datetime | None, **signal: Any) -> QuerySet[Claim]:
    claims = Claim.objects.in_force(now) if now else Claim.objects.all()
    return claims.filter(issue__in=issues).annotate(work_id=F("issue"))
