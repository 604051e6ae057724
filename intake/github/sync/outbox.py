"""What is due to be written, worked out from committed work, so that no grant pays for it.

Each issue's row has a digest of what GitHub was last told. A write whose reply was lost leaves the
row as it was, and is looked for on GitHub before it is made again.
"""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from django.db.models import Exists, OuterRef, Prefetch, Q
from django.utils import timezone

from holds.models import Hold
from inbox.models import Task
from intake.github.arrival import Arrival, number_in, own_origins
from intake.github.issues import ASKED_STATUS
from intake.github.sync import writes
from intake.github.sync.run import Run, explain
from intake.github.sync.trouble import Declined, Forbidden
from intake.github.sync.writes import Subject, Write
from intake.models import GitHubConnection, GitHubWrite
from operations.bulk import chunks
from tracker.locks import lock_issues
from tracker.models import Issue

WRITES_A_RUN = 100
CREATIONS_AN_HOUR = 450  # of 500
RETRIED_AFTER = timedelta(minutes=10)
PROBLEMS_NAMED = 3
HOLD_COLUMNS = ("issue", "kind", "work_key", "commit", "check_passed", "agent__name")
HOLD_TIMES = ("ended_at", "expires_at", "release_requested_at")


def send(run: Run) -> None:
    forbidden: set[str] = set()
    problems: list[str] = []
    budget = WRITES_A_RUN
    for ids in chunks(_unsettled(run.connection)):
        for listed in _subjects(run.connection, ids):
            is_due = budget > 0 and any(_due(listed, plan) for plan in writes.KINDS)
            # Earlier writes took seconds, so it may have changed.
            for subject in _subjects(run.connection, [listed.issue.pk]) if is_due else [listed]:
                budget -= _send_for(run, subject, forbidden) if is_due else 0
                problems += _settle(run, subject)
    run.has_more |= budget <= 0
    more = len(problems) - PROBLEMS_NAMED
    run.problems |= dict.fromkeys(problems[:PROBLEMS_NAMED])
    run.problems |= dict.fromkeys([f"{more} more writes were refused."] if more > 0 else [])


def _unsettled(connection: GitHubConnection) -> set[int]:
    """Work that is handed in or has been begun, and issues that are closed on one side only."""
    issues, from_there = connection.project.issues, own_origins(connection)
    is_open_here = Q(row__status__in=Issue.UNFINISHED)
    is_closed_there = Q(remembered__status__in=[Issue.Status.DONE, Issue.Status.CANCELLED])
    is_begun = Exists(Hold.objects.filter(issue=OuterRef("row")))
    found = (
        from_there.filter(~is_open_here, remembered__status=Issue.Status.OPEN),
        from_there.filter(is_open_here, is_closed_there | is_begun),
        from_there.filter(remembered__has_key=ASKED_STATUS),
    )
    return {
        *(pk for rows in found for pk in rows.values_list("row", flat=True)),
        *issues.filter(status=Issue.Status.IN_REVIEW).values_list("pk", flat=True),
        *connection.writes.filter(is_settled=False).values_list("issue", flat=True),
    }


def _subjects(connection: GitHubConnection, ids: list[int]) -> Iterator[Subject]:
    now = timezone.now()
    holds = Hold.objects.select_related("agent").only(*HOLD_COLUMNS, *HOLD_TIMES).order_by("pk")
    issues = connection.project.issues.filter(pk__in=ids).defer("description").order_by("pk")
    rows = {row.issue_id: row for row in connection.writes.filter(issue__in=ids)}
    origins = {origin.row_id: origin for origin in own_origins(connection).filter(row__in=ids)}
    parked = Task.objects.filter(issue__in=ids, absence="").exclude(parked="")
    waiting = set(parked.values_list("issue", flat=True))
    for issue in issues.prefetch_related(Prefetch("holds", holds), "pull_requests"):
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


def _due(subject: Subject, plan: Callable[[Subject], Write | None]) -> Write | None:
    write = plan(subject)
    return write if write and subject.row.sent.get(write.kind) != write.digest else None


def _send_for(run: Run, subject: Subject, forbidden: set[str]) -> int:
    """Returns how many writes it tried."""
    tried, row = 0, subject.row
    for plan in writes.KINDS:
        write = _due(subject, plan)
        if not write or write.kind in forbidden or _was_just_refused(run, row, write):
            continue
        if write.creates and not _has_room_to_create(run):
            continue
        tried += 1
        row.is_settled = False
        _save(run, row)  # So that it is looked at again, whatever becomes of the issue.
        try:
            write.send(run)
            row.sent |= {write.kind: write.digest} if write.is_remembered else {}
            row.refused.pop(write.kind, None)
        except Declined as declined:
            why = explain(declined, f"{write.doing} {subject.issue.ref}", write.permission)
            row.refused[write.kind] = {"digest": write.digest, "why": why, "at": time.time()}
            forbidden |= {write.kind} if isinstance(declined, Forbidden) else set()
        _save(run, row)
    return tried


def _was_just_refused(run: Run, row: GitHubWrite, write: Write) -> bool:
    refusal = row.refused.get(write.kind)
    if run.is_thorough or not refusal or refusal["digest"] != write.digest:
        return False
    return bool(0 <= time.time() - refusal["at"] < RETRIED_AFTER.total_seconds())


def _has_room_to_create(run: Run) -> bool:
    lately = [at for at in run.marks.get("created", []) if 0 <= time.time() - at < 3_600]
    if has_room := len(lately) < CREATIONS_AN_HOUR:
        run.mark("created", [*lately, int(time.time())])
    return has_room


def _settle(run: Run, subject: Subject) -> list[str]:
    """Returns the refusals that still matter."""
    row = subject.row
    due = {write.kind for plan in writes.KINDS if (write := _due(subject, plan))}
    refused = {kind: refusal for kind, refusal in row.refused.items() if kind in due}
    is_settled = not due and (subject.issue.is_closed or not subject.number)
    if row.pk and (row.is_settled, row.refused) != (is_settled, refused):
        row.is_settled, row.refused = is_settled, refused
        _save(run, row)
    return [refusal["why"] for refusal in refused.values()]


def _save(run: Run, row: GitHubWrite) -> None:
    def save(arrival: Arrival) -> None:
        if lock_issues([row.issue_id]):  # It may have been deleted.
            row.save()

    run.store(save)
