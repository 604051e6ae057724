"""Claims end when their target, or its project, is closed or deleted."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from claims import states, transitions
from claims.models import Claim
from holds.models import VISIBLE_CLAIM, WITH_HOLDER, Outcome
from holds.who_may_end import check_may_end_hold
from tracker.models import Issue, Project
from workspaces.actors import Actor


def end_claims_on_closed_work(
    actor: Actor,
    now: datetime,
    projects: Collection[int],
    issues: Collection[int],
    *,
    deleting: bool,
) -> list[int]:
    """Returns the ids of the issues whose claims ended."""
    if not (projects or issues):
        return []
    closed_projects = Project.objects.filter(pk__in=projects)
    on_closed_issues = Q(issue__in=issues)
    if not deleting:
        closed_projects = closed_projects.exclude(status=Project.Status.ACTIVE)
        on_closed_issues &= ~Q(issue__status__in=Issue.UNFINISHED)
    keys = dict(closed_projects.values_list("pk", "key"))
    inside_closed_projects = Q(
        VISIBLE_CLAIM, workspace=actor.workspace, project_key__in=keys.values()
    )
    claims = Claim.objects.filter(
        on_closed_issues | Q(project__in=keys) | inside_closed_projects, superseded=False
    )
    freed = []
    for claim in claims.select_related(WITH_HOLDER, "issue").order_by("pk"):
        if claim.is_in_force(now):
            if claim.issue:
                check_may_end_hold(actor, claim.issue.project, claim, now)
                freed.append(claim.issue.pk)
            transitions.end(actor, claim, Outcome.CLOSED, now)
        elif states.state_of(claim, now) in states.LAPSED:
            transitions.dismiss(actor.workspace, claim, now)
        if claim.issue is None or claim.issue.is_closed:
            transitions.note_target_closed(claim)
    return freed
