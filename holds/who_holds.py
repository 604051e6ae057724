"""Who holds some work now."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from holds.models import IS_CLAIM, IS_LEASE, WITH_HOLDER, Hold
from operations import sql

CLAIMED_PROJECTS = """
    SELECT project_id FROM holds_hold
    WHERE workspace_id = %(workspace)s AND kind = 'claim' AND ended_at IS NULL
    AND project_id IS NOT NULL
"""


def holds_on(
    workspace_id: int,
    now: datetime,
    *,
    work_keys: Collection[str] = (),
    issues: Collection[int] = (),
    projects: Collection[int] = (),
) -> list[Hold]:
    """The leases in force on these tasks' work, then the claims on these issues and projects."""
    if projects:
        claimed = sql.fetch(CLAIMED_PROJECTS, workspace=workspace_id)
        projects = [project for (project,) in claimed if project in projects]
    wanted = []
    if work_keys:
        wanted.append(Q(IS_LEASE, workspace=workspace_id, work_key__in=work_keys))
    if issues or projects:
        wanted.append(Q(IS_CLAIM, Q(issue__in=issues) | Q(project__in=projects)))
    return [
        hold
        for which in wanted
        for hold in Hold.objects.in_force(now).filter(which).select_related(WITH_HOLDER)
    ]
