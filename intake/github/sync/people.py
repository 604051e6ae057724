"""Asking GitHub whether someone may write to the repository."""

from urllib.parse import quote

from django.utils import timezone

from intake.github import comments, people
from intake.github.arrival import Arrival, Item, line
from intake.github.sync.run import Run, explain
from intake.github.sync.trouble import Forbidden, Missing

CANNOT_ASK = "cannot ask who may write"
WHAT_IS_LOST = "see who has write access, so only the owner's comments and reviews reach agents"


def may_write(run: Run, item: Item) -> bool | None:
    """Of a comment's or a review's author. None while GitHub will not say."""
    known = people.may_write(run.connection, item, timezone.now())
    if known is not None or run.marks.get(CANNOT_ASK):
        return known
    return _ask(run, people.author_of(item), people.by_association(item))


def try_again(run: Run) -> None:
    """Once GitHub says again, the comments that were kept from agents meanwhile are read anew."""

    def doubt_outsiders(arrival: Arrival) -> None:
        comments.brought_by(arrival.connection).filter(outsider=True).update(source_updated_at=None)
        run.sync.pages.filter(listing=comments.LISTING).update(etag="")

    refused = run.marks.get(CANNOT_ASK)
    if refused and _ask(run, refused["login"], refused["guess"]) is not None:
        run.store(doubt_outsiders)
        run.mark(CANNOT_ASK, None)


def _ask(run: Run, login: str, guess: bool) -> bool | None:
    try:
        answer = run.get(f"collaborators/{quote(login, safe='')}/permission").item()
        is_writer = line(answer, "permission") in ("admin", "write")
    except Missing:  # An App has no such entry.
        is_writer = guess
    except Forbidden as forbidden:
        run.mark(CANNOT_ASK, {"login": login, "guess": guess})
        why = explain(forbidden, WHAT_IS_LOST, "Metadata (read), and a user who may push")
        run.problems[why] = None
        return None
    found = {"may_write": is_writer, "asked_at": timezone.now()}
    run.store(lambda _: run.sync.people.update_or_create(defaults=found, login=login))
    return is_writer
