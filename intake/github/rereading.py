"""Asking the sync to read an issue again."""

import json
from collections.abc import Mapping

from intake.github.arrival import Arrival, Item
from intake.models import GitHubReread, GitHubSync
from operations.text import SURROGATE


def ask(arrival: Arrival, items: Mapping[int, Item | None]) -> None:
    """By number, with what was just read of each, if anything. Without a token it does nothing."""
    if items and arrival.connection.has_token:
        sync = GitHubSync.objects.only("pk").get(connection=arrival.connection)
        # A new id, so that a run that is reading the issue now does not strike this off.
        sync.rereads.filter(number__in=items).delete()
        rows = (
            GitHubReread(sync=sync, number=n, item=_if_storable(item)) for n, item in items.items()
        )
        GitHubReread.objects.bulk_create(rows)


def _if_storable(item: Item | None) -> Item | None:
    """PostgreSQL's JSON takes no NUL, no half of a character and no NaN. It is fetched again."""
    text = json.dumps(item, ensure_ascii=False)
    is_odd = any(each in text for each in ("\\u0000", "NaN", "Infinity")) or SURROGATE.search(text)
    return None if is_odd else item
