"""Numbers that may not name what they named in an earlier import. In doubt, Dibs asks.

A sheet's numbers shift if they only count its rows. And `gh` may leave the repository out, so
"#12" may or may not be "acme/shop#12".
"""

from collections import defaultdict
from typing import Any

from intake.imports.importer import Importer
from intake.imports.three_way_merge import remembered_form
from intake.readers.problems import AmbiguousIds, quoted
from intake.readers.records import KEYED_BY_TITLE
from intake.readers.text import digest
from intake.spool import Spool

MATCH_BY = ("id", "title")

Titles = dict[str, str]
"""A digest of each title, by its record's key."""


def settle_sheet_numbers(importer: Importer, spool: Spool[Any]) -> None:
    """By title, each record takes the key of the row that has its title."""
    match_by = importer.options.match_by
    if importer.format != "csv" or match_by == "id" or not any(map(str.isdigit, spool)):
        return
    stored = {key: title for key, title in _stored_titles(importer).items() if _may_shift(key)}
    if not stored:
        return
    given = {key: _title(spool[key]) for key in spool if _may_shift(key)}
    if match_by == "title":
        _rekey(spool, _keys_by_title(stored, given))
    elif key := _first_shifted(stored, given):
        record = spool[key]
        raise AmbiguousIds(
            f"{quoted(record.fields['title'])} had another number in an earlier import. Give "
            "match_by (--match-by): title if the rows were renumbered, or id if they were renamed.",
            record.line,
        )


def earlier_github_keys(importer: Importer, spool: Spool[Any]) -> dict[str, str]:
    """The key under which a record was imported with, or without, its repository's name."""
    match_by = importer.options.match_by
    is_bare = any(key.startswith("#") for key in spool)
    if not (is_bare or importer.origins().filter(key__startswith="#").exists()):
        return {}
    stored = _stored_titles(importer)
    repositories = {key.rpartition("#")[0] for key in stored if "#" in key}
    overlaps: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for key in spool:
        repository, mark, number = key.rpartition("#")
        if mark and key not in stored:
            for other in repositories & {""} if repository else repositories:
                if (earlier := f"{other}#{number}") in stored and earlier not in spool:
                    overlaps[repository, other][key] = earlier
    found: dict[str, str] = {}
    for pairs in overlaps.values():
        same = {key: old for key, old in pairs.items() if _title(spool[key]) == stored[old]}
        if 0 < len(same) < len(pairs) and not match_by:
            raise AmbiguousIds(
                "This file or an earlier one does not name its repository, and only some issues "
                "with the same number have the same title. Give match_by (--match-by): id if both "
                "are from one repository, or title to match only those.",
                next(spool[key].line for key in pairs if key not in same),
            )
        found |= pairs if match_by == "id" and (same or len(overlaps) == 1) else same
    return found


def _title(record: Any) -> str:
    return digest(remembered_form(record.fields["title"]))


def _stored_titles(importer: Importer) -> Titles:
    origins = importer.origins().order_by("-pk").values_list("key", "remembered").iterator()
    return {key: digest(fields.get("title", "")) for key, fields in origins}


def _may_shift(key: str) -> bool:
    return key.isdigit() or key.startswith(KEYED_BY_TITLE)


def _first_shifted(stored: Titles, given: Titles) -> str | None:
    """A title under a new number is a new row only if no other row has either number."""
    left = {title: key for key, title in stored.items() if given.get(key) != title}
    for key, title in given.items():
        old = left.get(title)
        if (
            old
            and stored.get(key) != title
            and (key in stored or old in given or not old.isdigit())
        ):
            return key
    return None


def _keys_by_title(stored: Titles, given: Titles) -> dict[str, str]:
    """Rows with one title are told apart by their order. A new row gets a key that is free."""
    unmatched = defaultdict(list)
    for key, title in stored.items():
        unmatched[title].append(key)
    keys = {}
    for key, title in given.items():
        free = key
        while free in stored:
            free = f"{KEYED_BY_TITLE}row:{digest(title + free)}"
        keys[key] = unmatched[title].pop() if unmatched.get(title) else free
    return keys


def _rekey(spool: Spool[Any], keys: dict[str, str]) -> None:
    for key in spool:
        record = spool[key]
        record.key = keys.get(key, key)
        if blockers := record.fields.get("blocked_by"):
            record.fields["blocked_by"] = sorted(keys.get(blocker, blocker) for blocker in blockers)
        spool[key] = record
    spool.rename(keys)
