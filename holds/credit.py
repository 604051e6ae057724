"""Whose work an issue in review is. Every page that names its builder asks here."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Coalesce

from holds.models import Hold, Outcome, Update
from tracker.models import Issue, Submitter
from tracker.submissions import BUILDING
from workspaces.models import LogEntry


def builders() -> QuerySet[Any]:
    """The holds behind what their issues offer, latest first, each with its `last_word`.

    One that was given up before the issue went to review gets no credit, nor one begun since.
    """
    moves = LogEntry.objects.filter(
        workspace=OuterRef("workspace"),
        target=OuterRef("issue__ref"),
        action="issue.status_changed",
    )
    handed_in_at = Subquery(moves.order_by("-at").values("at")[:1])
    saw_it_through = (
        Q(ended_at=None, expires_at__gt=handed_in_at)
        | Q(ended_at__gte=handed_in_at)
        | Q(outcome=Outcome.COMPLETED)
        | Q(merged_late_at__isnull=False)
        | Exists(Submitter.objects.filter(issue=OuterRef("issue"), agent=OuterRef("agent")))
    )
    made_its_commit = ~Q(commit="") & Q(commit=F("issue__commit"))
    was_there = Q(saw_it_through, started_at__lte=handed_in_at)
    holds = Hold.objects.filter(BUILDING, made_its_commit | was_there)
    return holds.annotate(last_word=last_word()).order_by("-pk")


def builders_of(issues: Collection[Issue], only: Collection[str] = ()) -> dict[int | None, Any]:
    """By issue id. Each has its `last_word`. An issue that no hold built is left out.

    `only` names the columns to fetch, if not all.
    """
    holds = builders().filter(issue__in=[issue.pk for issue in issues]).select_related("agent")
    return {hold.issue_id: hold for hold in reversed(holds.only(*only) if only else holds)}


def last_word() -> Coalesce:
    """The latest note of a lease or a claim."""
    noted = Update.objects.filter(hold=OuterRef("pk")).exclude(note="").order_by("-pk")
    return Coalesce(Subquery(noted.values("note")[:1]), "last_note", output_field=TextField())
