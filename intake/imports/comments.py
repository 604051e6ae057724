"""Imported comments. A second import adds the new ones and takes edits, and deletes none."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from typing import Any

from django.utils import timezone

from inbox import news
from intake.imports.plans import Plan
from intake.readers.records import CommentRecord
from operations.bulk import insert_rows, unsaved, update_rows
from tracker.comments import MOST_COMMENTS
from tracker.editing import set_changed
from tracker.models import Comment

# From the surest down. An id alone will not do: Beads numbers comments anew in each clone.
LIKENESSES: tuple[Callable[[Any], Hashable], ...] = (
    lambda comment: (comment.created_at, *comment.text.split()),
    lambda comment: comment.source_id,
    lambda comment: (comment.created_at, comment.author),
)


def store_comments(plans: list[Plan], about: str, dry_run: bool) -> None:
    """For a batch whose rows, each an "issue" or a "case", are stored, and still locked."""
    plans = [p for p in plans if p.record.comments and p.action != "skipped" and not p.stale]
    stored: dict[int, list[Comment]] = defaultdict(list)
    old_rows = [plan.row for plan in plans if plan.action != "created"]
    for old in Comment.objects.filter(**{f"{about}__in": old_rows}):
        stored[getattr(old, f"{about}_id")].append(old)
    new: list[Comment] = []
    for_holders: dict[Any, list[Comment]] = defaultdict(list)
    edited, now = [], timezone.now()
    for plan in (plan for plan in plans if plan.row):
        for record, comment in _paired(plan, stored[plan.row.pk]):
            if comment is None:
                new.append(_new_comment(plan, about, record, now))
            elif set_changed(comment, _as_edited(comment, record)):
                edited.append(comment)
            else:
                continue
            if plan.action != "created":
                plan.action, plan.changes["comments"] = "updated", True
                for_holders[plan.row].extend([] if comment else new[-1:])
    if not dry_run:
        insert_rows(new)
        update_rows(edited, ["author", "text", "outsider"])
        news.tell_of_comments({row: s[-MOST_COMMENTS:] for row, s in for_holders.items()}, now)


def _as_edited(comment: Comment, record: CommentRecord) -> dict[str, Any]:
    """A file knows less of who may write than the sync does, which sets `source_updated_at`."""
    is_outsider = comment.outsider or (record.outsider and not comment.source_updated_at)
    return {"author": record.author, "text": record.text, "outsider": is_outsider}


def _paired(plan: Plan, stored: list[Comment]) -> Iterator[tuple[CommentRecord, Comment | None]]:
    """Each record with the comment that it is, if that is stored."""
    records, unpaired = list(plan.record.comments), list(stored)
    for likeness in LIKENESSES if stored else ():
        alike = defaultdict(list)
        for comment in unpaired:
            alike[likeness(comment)].append(comment)
        searching, records = records, []
        for record in searching:
            if found := alike.get(likeness(record)):
                yield record, found.pop(0)
            else:
                records.append(record)
        unpaired = [comment for rest in alike.values() for comment in rest]
    yield from ((record, None) for record in records)


def _new_comment(plan: Plan, about: str, record: CommentRecord, now: datetime) -> Comment:
    where = {
        "project_id": plan.row.project_id,
        f"{about}_id": plan.row.pk,
        "source_id": record.source_id,
    }
    created_at = record.created_at or plan.record.updated_at or now
    said = {"author": record.author, "text": record.text, "created_at": created_at}
    asked = {"question": record.question, "awaits_answer": record.awaits_answer}
    return unsaved(Comment, where | said | asked | {"outsider": record.outsider})
