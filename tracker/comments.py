"""Threads: adding to one, and the part that goes with a task, to fit in a model's context."""

from datetime import datetime

from django.db.models import QuerySet

from tracker.models import Case, Comment, Issue, Project
from workspaces.actors import Actor

MOST_COMMENTS = 20
MOST_CHARACTERS = 16_000
# So that one pasted log does not push out all that was said before it.
LONGEST_COMMENT = 4_000


def add(actor: Actor, target: Issue | Case | Project, text: str, now: datetime) -> Comment:
    """The caller holds the target's locks."""
    if isinstance(target, Project):
        where = {"project_id": target.pk}
    else:
        where = {"project_id": target.project_id, f"{target._meta.model_name}_id": target.pk}
    return Comment.objects.create(**where, author=actor.name, text=text, created_at=now)


def newest(thread: QuerySet[Comment]) -> list[Comment]:
    """Oldest first. Long ones are shortened, so they must not be saved."""
    kept, room = [], MOST_CHARACTERS
    for comment in thread.reverse()[:MOST_COMMENTS]:
        if len(comment.text) > LONGEST_COMMENT:
            comment.text = comment.text[: LONGEST_COMMENT - 1] + "…"
        room -= len(comment.text)
        if room < 0:
            break
        kept.append(comment)
    return kept[::-1]
