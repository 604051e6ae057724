"""Who has write access to the repository. Only their words reach an agent."""

from datetime import datetime, timedelta

from intake.github.arrival import Item, line
from intake.models import GitHubConnection, GitHubPerson
from intake.readers.comments import INSIDERS, UNKNOWN_AUTHOR

BELIEVED_FOR = timedelta(minutes=5)


def author_of(item: Item) -> str:
    return line(item, "user", "login", most=100) or UNKNOWN_AUTHOR


def by_association(item: Item) -> bool:
    """A guess: a member may only be able to read, and a private member looks like a stranger."""
    return line(item, "author_association") in INSIDERS


def may_write(connection: GitHubConnection, item: Item, now: datetime) -> bool | None:
    """Of a comment's or a review's author. None if the sync must ask GitHub."""
    if line(item, "author_association") == "OWNER":
        return True
    if not (connection.has_token and line(item, "user", "login")):
        return not connection.has_token and by_association(item)
    known = GitHubPerson.objects.filter(sync__connection=connection, login=author_of(item))
    return known.filter(asked_at__gt=now - BELIEVED_FOR).values_list("may_write", flat=True).first()
