"""An issue's children and ancestors, as replies and pages show them.

Of an issue in another project replies give only the ref and status, since the reader's key may be
limited to this one.
"""

from typing import Any

from django.db.models import Count, Prefetch, Q, Window

from operations.text import within_length
from tracker.models import Issue

CHILDREN_SHOWN = 500
CONTEXT_CHARACTERS = 10_000


def with_children() -> Prefetch:
    """Fetches what `children` and `progress` read."""
    is_finished = ~Q(status__in=Issue.UNFINISHED)
    rows = Issue.objects.only("ref", "title", "status", "project", "parent", "on_hold").annotate(
        total=Window(Count("pk"), partition_by="parent"),
        finished=Window(Count("pk", filter=is_finished), partition_by="parent"),
    )
    return Prefetch("children", rows.order_by("pk")[:CHILDREN_SHOWN], "first_children")


def children(issue: Any) -> list[dict[str, Any]]:
    return [_relative(issue, child) for child in issue.first_children]


def progress(issue: Any) -> dict[str, int] | None:
    for child in issue.first_children:
        return {"finished": child.finished, "total": child.total}
    return None


def ancestors(issue: Issue) -> list[Issue]:
    """The parent first."""
    return [issue.parent, *ancestors(issue.parent)] if issue.parent else []


def context(issue: Issue) -> list[dict[str, Any]]:
    """What the issue is a part of, for its holder."""
    return [
        _relative(issue, each, description=within_length(each.description, CONTEXT_CHARACTERS))
        for each in ancestors(issue)
    ]


def _relative(issue: Issue, other: Issue, **texts: str) -> dict[str, Any]:
    texts = {"title": other.title, **texts}
    shown = texts if other.project_id == issue.project_id else dict.fromkeys(texts)
    return {"ref": other.ref, "status": other.status, **shown}
