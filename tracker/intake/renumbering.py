"""Sheets whose ids only count the rows, and so shift when a row is added, deleted or moved."""

from collections import defaultdict
from functools import partial
from typing import Any

from operations.bulk import update_rows
from operations.transactions import in_transaction
from tracker.intake import merging
from tracker.intake.importer import Importer
from tracker.intake.spool import Spool
from tracker.locks import enter_intake
from tracker.readers.records import KEYED_BY_TITLE
from tracker.readers.text import digest

UNNUMBERED = f"{KEYED_BY_TITLE}row:"
WARNING = "The rows have been renumbered since an earlier import, so they were matched by title."

Titles = dict[str, str]
"""A digest of each row's title, by its key."""


def follow_titles(importer: Importer, spool: Spool[Any]) -> bool:
    """If the numbers have shifted, see to it that each record finds the row with its title."""
    if importer.format != "csv" or not _counts_rows(list(spool)) or not importer.origins().exists():
        return False
    given = {
        key: digest(merging.note(spool[key].fields["title"])) for key in spool if _may_shift(key)
    }
    if (matches := _matches(importer, given)) is None:
        return False
    if importer.dry_run:
        _rekey_records(spool, {key: matches.get(key, f"{UNNUMBERED}new:{key}") for key in given})
    else:
        in_transaction(partial(_rekey_origins, importer, given))
    return True


def _is_number(key: str) -> bool:
    return key.isascii() and key.isdigit()


def _may_shift(key: str) -> bool:
    return _is_number(key) or key.startswith(KEYED_BY_TITLE)


def _counts_rows(keys: list[str]) -> bool:
    """A tracker's numbers have wide gaps, or start far from 1."""
    numbers = [int(key) for key in keys if _is_number(key)]
    return bool(numbers) and max(numbers) <= 2 * len(numbers)


def _matches(importer: Importer, given: Titles) -> dict[str, str] | None:
    """The stored key for each given one that has its title, or None if nothing has shifted."""
    origins = importer.origins().order_by("-pk").values_list("key", "said").iterator()
    stored = {key: digest(said.get("title", "")) for key, said in origins if _may_shift(key)}
    if not _has_shifted(stored, given):
        return None
    # Rows with one title are told apart by their order.
    unmatched = defaultdict(list)
    for key, title in stored.items():
        unmatched[title].append(key)
    return {key: unmatched[title].pop() for key, title in given.items() if unmatched.get(title)}


def _has_shifted(stored: Titles, given: Titles) -> bool:
    """A title under a new number is a new row only if no other row has either number."""
    left = {title: key for key, title in stored.items() if given.get(key) != title}
    return any(
        key in stored or left[title] in given or not _is_number(left[title])
        for key, title in given.items()
        if title in left and stored.get(key) != title
    )


def _rekey_origins(importer: Importer, given: Titles) -> None:
    enter_intake(importer.project)
    if (matches := _matches(importer, given)) is None:
        return  # A twin of this import has done it.
    origins = [origin for origin in importer.origins() if _may_shift(origin.key)]
    # A row that has left the sheet gives up its number, and can still be found by its title.
    keys = {
        origin.key: f"{UNNUMBERED}{origin.pk}"
        for origin in origins
        if _is_number(origin.key) or origin.key in given
    }
    keys |= {old: new for new, old in matches.items()}
    final = [keys.get(origin.key, origin.key) for origin in origins]
    for origin in origins:
        origin.key = f"{UNNUMBERED}moving:{origin.pk}"  # Keys stay unique at every step.
    update_rows(origins, ["key"])
    for origin, key in zip(origins, final, strict=True):
        origin.key = key
        _rekey_blockers(origin.said, keys)
    update_rows(origins, ["key", "said"])


def _rekey_records(spool: Spool[Any], keys: dict[str, str]) -> None:
    """A dry run may not change the stored keys, so the records take those instead."""
    for key in spool:
        record = spool[key]
        record.key = keys.get(key, key)
        _rekey_blockers(record.fields, keys)
        spool[key] = record
    spool.rename(keys)


def _rekey_blockers(fields: dict[str, Any], keys: dict[str, str]) -> None:
    if blockers := fields.get("blocked_by"):
        fields["blocked_by"] = sorted(keys.get(key, key) for key in blockers)
