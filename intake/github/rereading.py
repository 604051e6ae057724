"""Asking the sync to read an issue again."""

from collections.abc import Mapping

from intake.github.arrival import Item
from intake.models import GitHubConnection, GitHubReread, GitHubSync


def ask(connection: GitHubConnection, items: Mapping[int, Item | None]) -> None:
    """By number, with what was just read of each, if anything. Without a token it does nothing."""
    if items and connection.has_token:
        sync = GitHubSync.objects.only("pk").get(connection=connection)
        # A new id, so that a run that is reading the issue now does not strike this off.
        sync.rereads.filter(number__in=items).delete()
        rows = (GitHubReread(sync=sync, number=n, item=item) for n, item in items.items())
        GitHubReread.objects.bulk_create(rows)
