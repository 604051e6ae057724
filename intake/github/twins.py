"""One key that would stand for two issues, and one issue that is stored under two keys."""

from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction

from intake.github.arrival import Arrival, all_origins_of
from intake.github.identity import is_same_issue
from intake.imports.origins import parking_key
from intake.models import IssueOrigin
from intake.readers.records import IssueRecord
from operations.refusal import Refusal
from tracker import issues
from tracker.locks import lock_issues
from tracker.models import Issue


def separate(arrival: Arrival, records: Mapping[int, IssueRecord]) -> None:
    """Leave each of these, given by number, at most one origin."""
    for number, found in all_origins_of(arrival.connection, set(records)).items():
        record = records[number]
        # A new repository may have taken over an old one's name.
        strangers = [origin for origin in found if _is_another(origin, record)]
        for origin in strangers:
            _set_aside(origin)
        twins = [each for each in found if each not in strangers and not each.key.startswith("#")]
        if len(twins) > 1:
            kept = next(
                (each for each in twins if each.row and not _is_untouched(each.row)), twins[0]
            )
            for origin in (each for each in twins if each is not kept):
                _mark_as_duplicate(arrival, origin.row, kept.row)
                _set_aside(origin)


def _is_another(origin: IssueOrigin, record: IssueRecord) -> bool:
    has_other_id = origin.remembered.get("fixed_id", record.fixed_id) != record.fixed_id
    return has_other_id and is_same_issue(origin, record) is False


def _is_untouched(issue: Issue) -> bool:
    return issue.status == Issue.Status.OPEN and not issue.holds.exists()


def _mark_as_duplicate(arrival: Arrival, copy: Issue | None, original: Issue | None) -> None:
    if not (copy and original):
        return
    for row in lock_issues([copy.pk, original.pk], linking=True):
        if row == copy and _is_untouched(row):
            edits = {row: {"duplicate_of_id": original.pk}}
            with suppress(Refusal), transaction.atomic():  # Someone may have linked the two.
                issues.update_many(arrival.actor, edits, arrival.now)


def _set_aside(origin: IssueOrigin) -> None:
    origin.key = parking_key(origin.pk)
    origin.save(update_fields=["key"])
