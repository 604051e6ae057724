"""Asking GitHub whether someone may write to the repository."""

from urllib.parse import quote

from django.utils import timezone

from intake.github import people
from intake.github.arrival import Item, line
from intake.github.sync.run import Run, explain
from intake.github.sync.trouble import Forbidden, Missing

CANNOT_ASK = "cannot ask who may write"
"""The mark that keeps this problem in view after the run that met it."""


def may_write(run: Run, item: Item) -> bool:
    """Of a comment's or a review's author."""
    known = people.may_write(run.connection, item, timezone.now())
    if known is not None:
        return known
    login = people.author_of(item)
    try:
        answer = run.get(f"collaborators/{quote(login, safe='')}/permission").item()
        is_writer = line(answer, "permission") in ("admin", "write")
        run.mark(CANNOT_ASK, None)
    except Missing:  # An App has no such entry.
        is_writer = people.by_association(item)
    except Forbidden as forbidden:
        is_writer = False
        doing = "see who has write access, so only the owner's comments and reviews reach agents"
        run.mark(CANNOT_ASK, explain(forbidden, doing, "Metadata (read), and a user who may push"))
    found = {"may_write": is_writer, "asked_at": timezone.now()}
    run.store(lambda _: run.sync.people.update_or_create(defaults=found, login=login))
    return is_writer
