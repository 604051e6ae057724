"""Sheets whose ids only count the rows, and so shift when a row is added, deleted or moved."""

import hashlib
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

from tracker.intake import merging
from tracker.intake.importer import Importer
from tracker.intake.spool import Spool
from tracker.readers.records import KEYED_BY_TITLE

ADDED_SINCE = f"{KEYED_BY_TITLE}row:"
WARNING = "The rows have been renumbered since an earlier import, so they were matched by title."


def follow_titles(importer: Importer, spool: Spool[Any]) -> bool:
    """If the numbers have shifted, give each record the key under which its title was stored."""
    if importer.format != "csv" or not _counts_rows(list(spool)):
        return False
    origins = importer.origins().order_by("pk").values_list("key", "said")
    stored = {key: _digest(said.get("title", "")) for key, said in origins.iterator()}
    if not stored:
        return False
    given = {key: _digest(merging.note(spool[key].fields["title"])) for key in spool}
    if not _has_shifted(stored, given):
        return False
    keys = _keys_by_title(stored, given)
    for old, new in keys.items():
        record = spool[old]
        record.key = new
        if blockers := record.fields.get("blocked_by"):
            record.fields["blocked_by"] = sorted(keys.get(key, key) for key in blockers)
        spool[old] = record
    spool.rename(keys)
    return True


def _counts_rows(keys: list[str]) -> bool:
    """A tracker's numbers have wide gaps, or start far from 1."""
    if not keys or not all(key.isascii() and key.isdigit() for key in keys):
        return False
    numbers = [int(key) for key in keys]
    return numbers[-1] <= 2 * len(numbers) and all(a < b for a, b in pairwise(numbers))


def _has_shifted(stored: dict[str, str], given: dict[str, str]) -> bool:
    """Whether a title has left its number for one that another title had."""
    left = {title: key for key, title in stored.items() if given.get(key) != title}
    return any(
        stored.get(key) != title and (key in stored or left[title].startswith(ADDED_SINCE))
        for key, title in given.items()
        if title in left
    )


def _keys_by_title(stored: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    """Rows with one title are told apart by their order."""
    unmatched = defaultdict(list)
    for key, title in reversed(stored.items()):
        unmatched[title].append(key)
    seen: Counter[str] = Counter()
    keys = {}
    for key, title in given.items():
        seen[title] += 1
        earlier = unmatched.get(title)
        keys[key] = earlier.pop() if earlier else f"{ADDED_SINCE}{title}:{seen[title]}"
    return keys


def _digest(title: str) -> str:
    return hashlib.sha256(title.encode()).hexdigest()[:24]
