"""The terms that an imported hold may have: an end, and leave for the issue's children to go on."""

from datetime import datetime

from django.db.models import QuerySet

from tracker.editing import Columns
from tracker.models import Issue

NO_TERMS = {"on_hold_until": None, "holds_children": True}


def with_terms(issue: Issue, columns: Columns) -> Columns:
    """Another reason is another hold, to which the terms of the last do not apply."""
    is_another = columns.get("on_hold", issue.on_hold) != issue.on_hold
    return NO_TERMS | columns if is_another else columns


def lapsed(workspace_id: int, now: datetime) -> QuerySet[Issue]:
    due = Issue.objects.filter(workspace=workspace_id, on_hold_until__lte=now)
    return due.order_by("on_hold_until")
