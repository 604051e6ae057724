"""The part of a thread that goes with a task. It has to fit in a model's context."""

from django.db.models import QuerySet

from tracker.models import Comment

MOST_COMMENTS = 20
MOST_CHARACTERS = 16_000
# So that one pasted log does not push out all that was said before it.
LONGEST_COMMENT = 4_000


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
