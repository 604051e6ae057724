"""A claim's target: a project, or an issue in one."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from claims.models import Claim
from holds.models import WITH_HOLDER
from inbox.models import Task
from leases.models import Lease
from operations.refusal import Refusal
from tracker.locks import lock_issue, lock_project
from tracker.lookups import find, find_project
from tracker.models import Issue, Project
from tracker.reconciling import reconcile
from tracker.submissions import BUILDING
from workspaces.actors import Actor


@dataclass(frozen=True)
class Target:
    """A target under its locks, which also cover its claims and its lease."""

    project: Project
    issue: Issue | None = None

    @property
    def ref(self) -> str:
        return self.issue.ref if self.issue else self.project.key

    @property
    def its_holds(self) -> Q:
        return Q(issue=self.issue) if self.issue else Q(project=self.project)

    def latest_claim(self) -> Claim | None:
        claims = Claim.objects.filter(self.its_holds)
        return claims.filter(superseded=False).select_related(WITH_HOLDER).first()

    def open_lease(self) -> Lease | None:
        """In force, or expired without that being written down yet."""
        if self.issue is None:
            return None
        building = Lease.objects.filter(BUILDING, issue=self.issue, ended_at=None)
        return building.select_related(WITH_HOLDER).first()

    def live_lease(self, now: datetime) -> Lease | None:
        lease = self.open_lease()
        return lease if lease and lease.is_in_force(now) else None

    def task_of(self, lease: Lease) -> Task:
        return Task.objects.get(issue=self.issue, task_id=lease.target)

    def reconcile(self, actor: Actor, now: datetime) -> None:
        """A claim on a project leaves its tasks as they are, so only an issue's needs this."""
        if self.issue:
            reconcile(actor, now, issues=[self.issue.pk])


def lock_target(actor: Actor, ref: str, *, closing: bool = False) -> Target:
    if "-" in ref:
        issue = lock_issue(find(actor, Issue, ref))
        return Target(issue.project, issue)
    project = find_project(actor, ref)
    lock_project(project, alone=closing)
    return Target(project)


def find_claim(actor: Actor, claim_id: int) -> Claim:
    claims = Claim.objects.filter(workspace=actor.workspace, pk=claim_id)
    claim = claims.select_related(WITH_HOLDER).first()
    if claim is None:
        raise Refusal("not_found", f"There is no claim {claim_id}; its target may be deleted.")
    actor.check_project(claim.project_key)
    return claim


def lock_claim(actor: Actor, claim_id: int, *, closing: bool = False) -> tuple[Claim, Target]:
    """The claim, read afresh under its target's locks."""
    target = lock_target(actor, find_claim(actor, claim_id).target, closing=closing)
    return find_claim(actor, claim_id), target
