"""GitHub may have been told more since a backup was made."""

from django.db import transaction

from intake.models import GitHubWrite
from operations.bulk import chunks


@transaction.atomic
def doubt_what_github_shows() -> None:
    """The next sync reads Dibs' comments on unfinished work, and edits those that differ."""
    told = GitHubWrite.objects.filter(sent__has_key="comment")
    for ids in chunks(list(told.values_list("pk", flat=True))):
        rows = list(told.filter(pk__in=ids))
        for row in rows:
            del row.sent["comment"]
        GitHubWrite.objects.bulk_update(rows, ["sent"])
