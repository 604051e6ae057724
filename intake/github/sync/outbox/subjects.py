"""The issues of which GitHub may have to be told something, with all that decides what."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone

from holds.models import Hold
from inbox.models import Task
from intake.github.arrival import number_in, own_origins
from intake.github.issues import ASKED_STATUS
from intake.github.sync import issues
from intake.github.sync.run import Run
from intake.github.sync.trouble import Missing, Moved
from intake.models import GitHubConnection, GitHubWrite, IssueOrigin
from tracker.models import Issue
from tracker.submissions import BUILDING

HOLD_COLUMNS = ("issue", "kind", "work_key", "commit", "check_passed", "agent__name")
HOLD_TIMES = ("ended_at", "expires_at", "release_requested_at")


@dataclass
class Subject:
    connection: GitHubConnection
    issue: Issue
    row: GitHubWrite
    origin: IssueOrigin | None
    number: int
    """On GitHub; 0 for an issue that is only in Dibs."""
    is_parked: bool
    now: datetime

    @property
    def attempts(self) -> list[Hold]:
        """Oldest first, and without the leases to review or merge it."""
        return [hold for hold in self.issue.holds.all() if hold.is_building]  # type: ignore[attr-defined]

    def reread_issue(self) -> None:
        self.issue = _issues(self.connection, [self.issue.pk]).first() or self.issue

    @contextmanager
    def unless_gone(self, run: Run) -> Iterator[None]:
        """For a write to the issue itself, which may have been deleted or transferred there."""
        try:
            yield
        except (Missing, Moved):
            if issues.fetch(run, self.number):
                raise
            self.number = 0


class Write(NamedTuple):
    kind: str
    digest: str
    send: Callable[[Run], None]
    doing: str
    permission: str
    creates: bool = False
    is_remembered: bool = True


def unsettled(connection: GitHubConnection) -> set[int]:
    """Work that is handed in or has been begun, and issues that are closed on one side only."""
    from_there, is_open_here = own_origins(connection), Q(row__status__in=Issue.UNFINISHED)
    is_closed_there = Q(remembered__status__in=[Issue.Status.DONE, Issue.Status.CANCELLED])
    is_begun = Exists(Hold.objects.filter(issue=OuterRef("row")))
    found = (
        from_there.filter(~is_open_here, remembered__status=Issue.Status.OPEN),
        from_there.filter(is_open_here, is_closed_there | is_begun),
        from_there.filter(remembered__has_key=ASKED_STATUS),
    )
    in_review = connection.project.issues.filter(status=Issue.Status.IN_REVIEW)
    return {
        *(pk for rows in found for pk in rows.values_list("row", flat=True)),
        *in_review.values_list("pk", flat=True),
        *connection.writes.filter(is_settled=False).values_list("issue", flat=True),
    }


def read(connection: GitHubConnection, ids: list[int]) -> Iterator[Subject]:
    now = timezone.now()
    rows = {row.issue_id: row for row in connection.writes.filter(issue__in=ids)}
    origins = {origin.row_id: origin for origin in own_origins(connection).filter(row__in=ids)}
    parked = Task.objects.filter(issue__in=ids, absence="").exclude(parked="")
    waiting = set(parked.values_list("issue", flat=True))
    for issue in _issues(connection, ids):
        origin = origins.get(issue.pk)
        yield Subject(
            connection,
            issue,
            rows.get(issue.pk) or GitHubWrite(connection=connection, issue=issue),
            origin,
            number_in(connection, origin.key) if origin else 0,
            issue.pk in waiting,
            now,
        )


def _issues(connection: GitHubConnection, ids: list[int]) -> QuerySet[Issue]:
    holds = Hold.objects.select_related("agent").only(*HOLD_COLUMNS, *HOLD_TIMES).order_by("pk")
    with_holds = Prefetch("holds", holds.annotate(is_building=BUILDING))
    found = connection.project.issues.filter(pk__in=ids).defer("description").order_by("pk")
    return found.prefetch_related(with_holds, "pull_requests")
