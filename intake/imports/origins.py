"""Before anything is stored: find each record's origin by `identity`, and bring its key up to date.

Afterwards the batches need only look a key up.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from intake.imports import own_exports
from intake.imports.identity import Comparison, Entry, ask, fuller_key, home_of
from intake.imports.plans import AWAITED_PARENT, RELATIONS
from intake.imports.what_may_change import as_remembered, remembered_form
from intake.readers.problems import quoted
from intake.readers.records import KEYED_BY_TITLE
from intake.readers.text import plain_title
from intake.spool import Spool
from operations.bulk import insert_rows, unsaved, update_rows
from operations.transactions import in_transaction
from tracker.locks import enter_intake

if TYPE_CHECKING:
    from intake.imports.importer import Importer

LINKS = ("blocked_by", *RELATIONS, AWAITED_PARENT)
"""What an origin remembers as other records' keys."""


@dataclass
class Matches:
    """What a file's keys stand for, where that is not simply the origin with the same key."""

    own: dict[str, int] = field(default_factory=dict)
    """The project's own rows, for an export that has come back."""
    origins: dict[str, int] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    """The new key for each old one that is not stored yet."""
    places: dict[int, str] = field(default_factory=dict)
    """The origins that are still to be moved into this list, under these keys."""
    left_behind: dict[str, str] = field(default_factory=dict)
    """Old keys that the source may go on listing, and the keys that they have moved to."""
    remark: str = ""


def recognise(importer: "Importer", spool: Spool[Any]) -> Matches:
    matches = _match(importer, spool)
    if importer.options.dry_run or not matches.places:
        return matches

    def match_and_move() -> Matches:
        enter_intake(importer.project)  # Another import may have moved them since.
        return _move(importer, _match(importer, spool))

    return in_transaction(match_and_move)


def relinked(remembered: dict[str, Any], renamed: dict[str, str]) -> dict[str, Any]:
    def new(link: Any) -> Any:
        return list(map(new, link)) if isinstance(link, list) else renamed.get(link, link)

    return remembered | {name: new(remembered[name]) for name in LINKS if name in remembered}


def marks_of(record: Any) -> dict[str, Any]:
    """What an origin remembers, besides the fields, to know its record again."""
    marks = {"fixed_id": getattr(record, "fixed_id", ""), "created_at": record.created_at}
    return as_remembered({name: mark for name, mark in marks.items() if mark})


def has_title_of(record: Any, remembered: dict[str, Any]) -> bool:
    title = remembered_form(record.fields["title"])
    return plain_title(remembered.get("title", title)) == plain_title(title)


def _match(importer: "Importer", spool: Spool[Any]) -> Matches:
    matches = Matches(own=own_exports.recognise(importer, spool))
    everything = importer.origin_model.objects.filter(project=importer.project)
    if not everything.exists():
        return matches
    stored, agreed = {}, set()
    for _, row in _entries(importer.origins()):
        if row.key in spool and _agree(_entry(spool[row.key]), row):
            agreed.add(row.key)
        elif row.title and row.key not in matches.own:
            stored[row.key] = row
    unknown = (key for key in spool if key not in agreed and key not in matches.own)
    if not (given := {key: _entry(spool[key]) for key in unknown}):
        return matches
    homes = Counter(map(home_of, agreed))
    comparison = Comparison(
        given, dict(stored), importer.is_sheet, importer.options.match_by, homes
    )
    if importer.options.match_by != "source":
        others = everything.exclude(source=importer.source)
        for source, rows in _lists_it_may_be(importer, comparison, others, agreed):
            if source == "github":  # The webhook looks for its issues there, so they stay.
                importer.source = source
                return _match(importer, spool)
            matches.remark = _take_in(comparison, source, rows)
    comparison.settle()
    _note_places(matches, comparison, stored)
    matches.own |= own_exports.brought_by_an_export(importer, comparison.given)
    return matches


def _agree(record: Entry, row: Entry) -> bool:
    """An origin without a title stands for an issue that was deleted or moved at its source."""
    return not row.title or (record.name == row.name and (row.has_id or record.text == row.text))


def _lists_it_may_be(
    importer: "Importer", comparison: Comparison, others: QuerySet[Any], agreed: set[str]
) -> Iterator[tuple[str, dict[str, Entry]]]:
    """The same list may have come without its name, or in another format."""
    lists: dict[str, dict[str, Entry]] = defaultdict(dict)
    own_name = importer.source.partition(" ")[2]
    for source, row in _entries(others):
        if row.title:
            lists[source][row.key] = row
    for source, rows in lists.items():
        name = source.partition(" ")[2]
        # Two names, or one row in both, show that somebody meant them to be two lists.
        is_apart = (name and own_name and name != own_name) or not agreed.isdisjoint(rows)
        if is_apart or not comparison.resembles(rows):
            continue
        if name and not own_name:
            ask(
                next(iter(comparison.given.values())),
                f"These rows were imported before, as the list {quoted(name)}. "
                "If this is that list, give that name with source (--source).",
                source="it is a list of its own",
                otherwise="",
            )
        yield source, rows


def _take_in(comparison: Comparison, source: str, rows: dict[str, Entry]) -> str:
    format, _, name = source.partition(" ")
    known_as = f"as {format}, " + (f"with the name {quoted(name)}" if name else "without a name")
    comparison.take_in(rows, known_as)
    return f"This was taken for the list that was imported {known_as}."


def _note_places(matches: Matches, comparison: Comparison, in_list: dict[str, Entry]) -> None:
    matches.origins = {record.key: row.place for record, row in comparison.pairs}
    in_file = matches.origins.keys() | comparison.given.keys()
    for record, row in comparison.pairs:
        key = record.key if row.key in in_file else fuller_key(record.key, row.key)
        if key != row.key or in_list.get(key) is not row:
            matches.places[row.place] = key
        if key != row.key:
            matches.renamed[row.key] = key
    for key, row in comparison.stored.items():
        if in_list.get(key) is row and key in in_file:
            # Its id has gone to another row. Should it come back, its title will find it.
            matches.places[row.place] = matches.renamed[key] = parking_key(row.place)
    matches.left_behind = {row.key: record.key for record, row in comparison.moved}


def _move(importer: "Importer", matches: Matches) -> Matches:
    model, places = importer.origin_model, matches.places
    # Keys may change hands in a circle, so each is given up before any is taken.
    for key_of in (lambda pk: f"moving {pk}", places.get):
        rows = [model(pk=pk, source=importer.source, key=key_of(pk)) for pk in places]
        update_rows(rows, ["source", "key"])
    linked = importer.origins().filter(remembered__has_any_keys=LINKS)
    edited = [
        model(pk=pk, remembered=new)
        for pk, old in linked.values_list("pk", "remembered").iterator()
        if (new := relinked(old, matches.renamed)) != old
    ]
    update_rows(edited, ["remembered"])
    where = {"project_id": importer.project.pk, "source": importer.source}
    insert_rows(
        [
            unsaved(model, where | {"key": old, "remembered": {"moved_to": new}})
            for old, new in matches.left_behind.items()
        ]
    )
    return Matches(own=matches.own, origins=matches.origins, remark=matches.remark)


def parking_key(pk: int) -> str:
    return f"{KEYED_BY_TITLE}row:{pk}"


def _entry(record: Any) -> Entry:
    fields = record.fields
    return Entry(
        record.key,
        remembered_form(fields["title"]),
        record.line,
        text=hash(remembered_form(fields.get("description") or fields.get("steps", ""))),
        url=hash(remembered_form(getattr(record, "url", ""))),
        fixed_id=remembered_form(getattr(record, "fixed_id", "")),
        created_at=record.created_at,
    )


def _entries(origins: QuerySet[Any]) -> Iterator[tuple[str, Entry]]:
    columns = origins.order_by("pk").values_list(
        "source", "key", "pk", "remembered", "row__created_at"
    )
    for source, key, pk, fields, row_created_at in columns.iterator():
        stated = fields.get("created_at")
        entry = Entry(
            key,
            fields.get("title", ""),
            pk,
            text=hash(fields.get("description") or fields.get("steps", "")),
            url=hash(fields.get("source_url", "")),
            fixed_id=fields.get("fixed_id", ""),
            created_at=datetime.fromisoformat(stated) if stated else row_created_at,
            created_is_stated=bool(stated),
        )
        yield source, entry
