"""Sending what is due. A write that fails holds up no other issue's."""

import time
from collections.abc import Callable
from datetime import timedelta

from intake.github.arrival import Arrival
from intake.github.sync.outbox import comment, pull_request, state, subjects
from intake.github.sync.outbox.subjects import Subject, Write
from intake.github.sync.run import Run, explain
from intake.github.sync.trouble import Away, Declined, Forbidden
from intake.models import GitHubWrite
from operations.bulk import chunks
from tracker.locks import lock_issues

KINDS = (pull_request.due, pull_request.status_due, comment.due, state.due)
WRITES_A_RUN = 100
FAILURES_A_RUN = 3
CREATIONS_AN_HOUR = 450  # of 500
RETRIED_AFTER = timedelta(minutes=10)
PROBLEMS_NAMED = 3
CREATED = "created"


class Sender:
    def __init__(self, run: Run) -> None:
        self._run, self._tried = run, 0
        self._forbidden: set[str] = set()
        self._refusals: list[str] = []
        self._failures: list[Away] = []

    def send(self) -> None:
        run, due = self._run, {}
        for ids in chunks(subjects.unsettled(run.connection)):
            for subject in subjects.read(run.connection, ids):
                if any(_due(subject, plan) for plan in KINDS):
                    due[subject.issue.pk] = _failed_at(subject.row)
                else:
                    self._settle(subject)
        for pk in sorted(due, key=due.__getitem__):
            if self._tried >= WRITES_A_RUN or len(self._failures) >= FAILURES_A_RUN:
                run.has_more = True
                break
            # Earlier writes took seconds, so it is read again.
            for subject in subjects.read(run.connection, [pk]):
                self._send_for(subject)
                self._settle(subject)
        more = len(self._refusals) - PROBLEMS_NAMED
        told = [*self._refusals[:PROBLEMS_NAMED], *[f"{more} more were refused."] * (more > 0)]
        run.problems |= dict.fromkeys(told)
        if self._failures:
            raise self._failures[0]

    def _send_for(self, subject: Subject) -> None:
        row = subject.row
        for plan in KINDS:
            write = _due(subject, plan)
            if not (write and self._may_try(row, write)):
                continue
            self._tried += 1
            row.is_settled = False
            self._save(row)  # So that it is looked at again, whatever becomes of the issue.
            failure = {"digest": write.digest, "why": "", "at": time.time()}
            try:
                write.send(self._run)
                row.sent |= {write.kind: write.digest} if write.is_remembered else {}
                row.refused.pop(write.kind, None)
            except Declined as declined:
                why = explain(declined, f"{write.doing} {subject.issue.ref}", write.permission)
                row.refused[write.kind] = failure | {"why": why}
                self._forbidden |= {write.kind} if isinstance(declined, Forbidden) else set()
            except Away as away:
                row.refused[write.kind] = failure
                self._failures.append(away)
                return
            finally:
                self._save(row)

    def _may_try(self, row: GitHubWrite, write: Write) -> bool:
        refusal = row.refused.get(write.kind)
        if refusal and refusal["why"] and refusal["digest"] == write.digest:
            is_recent = 0 <= time.time() - refusal["at"] < RETRIED_AFTER.total_seconds()
            if is_recent and not self._run.is_thorough:
                return False
        return write.kind not in self._forbidden and (not write.creates or self._count_creation())

    def _count_creation(self) -> bool:
        """False if the hour has no room for another. The limit is the token's."""
        run = self._run
        others = run.sync.others_with_its_token()
        theirs = [
            at for each in others.values_list(f"marks__{CREATED}", flat=True) for at in each or ()
        ]
        ours = _within_the_hour(run.marks.get(CREATED, []))
        if has_room := len(ours) + len(_within_the_hour(theirs)) < CREATIONS_AN_HOUR:
            run.mark(CREATED, [*ours, int(time.time())])
        return has_room

    def _settle(self, subject: Subject) -> None:
        row = subject.row
        due = {write.kind for plan in KINDS if (write := _due(subject, plan))}
        refused = {kind: refusal for kind, refusal in row.refused.items() if kind in due}
        is_settled = not due and (subject.issue.is_closed or not subject.number)
        if row.pk and (row.is_settled, row.refused) != (is_settled, refused):
            row.is_settled, row.refused = is_settled, refused
            self._save(row)
        self._refusals += [refusal["why"] for refusal in refused.values() if refusal["why"]]

    def _save(self, row: GitHubWrite) -> None:
        def save(arrival: Arrival) -> None:
            if lock_issues([row.issue_id]):  # It may have been deleted.
                row.save()

        self._run.store(save)


def _due(subject: Subject, plan: Callable[[Subject], Write | None]) -> Write | None:
    write = plan(subject)
    return write if write and subject.row.sent.get(write.kind) != write.digest else None


def _failed_at(row: GitHubWrite) -> float:
    return max((float(refusal["at"]) for refusal in row.refused.values()), default=0)


def _within_the_hour(times: list[int]) -> list[int]:
    return [at for at in times if 0 <= time.time() - at < 3_600]
