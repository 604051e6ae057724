"""Telling the holders of some work what was said of it, and how its text has changed.

Callers hold the work's locks, as a grant does. So news is either in a grant's reply or a message.
"""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from itertools import takewhile
from typing import Any

from django.db.models import Exists, OuterRef, Q

from holds import messages
from holds.models import IS_LEASE, IS_OPEN, MESSAGES_KEPT, Hold, Message, Outcome
from inbox.locking import locked
from inbox.models import Task
from tracker.models import Case, Comment, Issue, Project
from workspaces.actors import Actor

Subject = Issue | Case | Project

TEXTS = ("title", "name", "description", "steps", "repro_command", "repro_steps", "repro_links")
SHOWN_WHOLE = 1_000


def tell_of_comments(
    said: Mapping[Any, Collection[Comment]], now: datetime, own: Q | None = None
) -> None:
    """`said` is by subject, all of one kind. `own` is the holds of whoever wrote them."""
    for subject, hold in _listeners(said, now, ~own if own else Q()):
        for comment in (each for each in said[subject] if not each.outsider):
            kind = Message.Kind.QUESTION if comment.question else Message.Kind.COMMENT
            about = {"author": comment.author, "target": subject.ref}
            messages.post(
                hold, kind, comment.text, comment.created_at, comment_id=comment.pk, **about
            )


def tell_of_edits(actor: Actor, changed: Mapping[Any, dict[str, Any]], now: datetime) -> None:
    """`changed` has subjects of one kind, each with its old values."""
    reworded = [subject for subject, old in changed.items() if old.keys() & TEXTS]
    for subject, hold in _listeners(reworded, now, Q()):
        old = changed[subject]
        parts = [_change(name, old[name], getattr(subject, name)) for name in TEXTS if name in old]
        text, ref = "\n\n".join(parts), subject.ref
        messages.post(hold, Message.Kind.EDIT, text, now, author=actor.name, target=ref)


def _listeners(subjects: Collection[Any], now: datetime, wanted: Q) -> Iterator[tuple[Any, Hold]]:
    """Each hold on these that is in force, or that has expired and can still be resumed."""
    by_id = {subject.pk: subject for subject in subjects}
    if not by_id:
        return
    column = next(iter(subjects))._meta.model_name
    same_task = Q(IS_LEASE, workspace=OuterRef("workspace"), target=OuterRef("target"))
    later = Hold.objects.filter(same_task, generation__gt=OuterRef("generation"))
    resumable = Q(~Exists(later), outcome=Outcome.EXPIRED, ended_at__gt=now - MESSAGES_KEPT)
    holds = Hold.objects.filter(IS_OPEN | resumable, wanted).order_by("pk")
    for hold in holds.filter(**{f"{column}__in": by_id}):
        yield by_id[getattr(hold, f"{column}_id")], hold
    members = Task.objects.filter(case__in=by_id if column == "case" else (), group__isnull=False)
    for case, group_id in members.values_list("case", "group__pk"):
        for group in locked(Task.objects.filter(pk=group_id)):
            yield from ((by_id[case], hold) for hold in holds.filter(group.its_leases))


def _change(name: str, old: str | list[str], new: str | list[str]) -> str:
    """Of a long text only the lines that differ, or the change could be in the part that is cut."""
    before, after = (each if isinstance(each, list) else each.splitlines() for each in (old, new))
    if len(whole := "\n".join(after)) <= SHOWN_WHOLE:
        return f"{name} is now:\n{whole}" if whole else f"{name} is now empty."
    start = _lines_alike(before, after)
    end = _lines_alike(before[start:][::-1], after[start:][::-1])
    removed = [f"- {line}" for line in before[start : len(before) - end]]
    added = [f"+ {line}" for line in after[start : len(after) - end]]
    return "\n".join([f"{name} has changed from line {start + 1}:", *removed, *added])


def _lines_alike(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
