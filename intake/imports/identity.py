"""Which row of an earlier import each record of a file is. Pure.

The rule: a record is the row that has its id, as long as the ids still name the same things.
Where one of the two has no id, it is the row that has its title. Where ids and titles tell
different stories, `match_by` says which to believe. Without it Dibs asks, and stores nothing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import NoReturn

from intake.readers.problems import AmbiguousIds, quoted
from intake.readers.records import KEYED_BY_TITLE
from intake.readers.text import plain_title

MATCH_BY = ("id", "title", "source")
ANOTHER_LIST = "If this is another list, give it a name of its own with source (--source)."
# Jira writes times in the zone of whoever exports them.
ZONES_APART = timedelta(hours=26)


@dataclass(slots=True, eq=False)
class Entry:
    """What tells one record, or one stored row, from another."""

    key: str
    title: str
    place: int
    """A record's line, or the primary key of a row's origin."""
    text: int = 0
    """A hash of its description or steps; 0 if it has none."""
    url: int = 0
    fixed_id: str = ""
    created_at: datetime | None = None
    created_is_stated: bool = True
    """False for a row whose time may only be that of its import."""

    @property
    def name(self) -> str:
        return plain_title(self.title)

    @property
    def has_id(self) -> bool:
        return not self.key.startswith(KEYED_BY_TITLE)

    @property
    def moment(self) -> datetime | None:
        """A date without a time is shared by too many rows to tell one."""
        return self.created_at if self.created_at and self.created_at.time() != time() else None


Pair = tuple[Entry, Entry]
"""A record, and a stored row."""


def home_of(key: str) -> str:
    """The project, team or repository in a tracker's key: WEB in WEB-12, a/b in a/b#12."""
    return key[: max(key.rfind("#"), key.rfind("-"), 0)]


def fuller_key(given: str, stored: str) -> str:
    """A row keeps its id though a file leaves it out, or leaves the repository out of it."""
    is_bare = given.startswith("#") and stored.endswith(given)
    lacks_id = given.startswith(KEYED_BY_TITLE) and not stored.startswith(KEYED_BY_TITLE)
    return stored if is_bare or lacks_id else given


def ask(record: Entry, doubt: str, *, otherwise: str = ANOTHER_LIST, **answers: str) -> NoReturn:
    """`answers` says, for each value of `match_by`, when it is the right one."""
    ways = [f"If {when}, give match_by={by} (--match-by {by})." for by, when in answers.items()]
    raise AmbiguousIds(" ".join(filter(None, [doubt, *ways, otherwise])), record.place)


@dataclass
class Comparison:
    """A file beside one list. Rows with the same id and title on both sides are only counted."""

    given: dict[str, Entry]
    stored: dict[str, Entry]
    is_sheet: bool
    match_by: str | None
    agreed: Counter[str] = field(default_factory=Counter)
    """How many those are, by `home_of` their keys."""
    pairs: list[Pair] = field(default_factory=list)
    moved: list[Pair] = field(default_factory=list)
    """The pairs whose source may go on listing the old key, as GitLab does after a move."""

    def __post_init__(self) -> None:
        self._sizes = [len(side) + self.agreed.total() for side in (self.given, self.stored)]
        marks = Counter(mark for entry in self.given.values() for mark in (entry.text, entry.url))
        self._common_marks = {0} | {mark for mark, count in marks.items() if count > 1}

    def settle(self) -> None:
        """Move each record that was imported before, and its row, to `pairs`."""
        for record, row in self._sharing(lambda entry: entry.has_id and (entry.key, entry.name)):
            self._take([(record, row)])
            self.agreed[home_of(row.key)] += 1
        if self.is_sheet:
            if self.match_by == "id":
                self._by_id()
            self._by_title()
            if self.match_by != "title":
                self._by_id()
        else:
            self._by_fixed_id()
            self._by_id()
            self._by_number()
            self._by_moment()

    def resembles(self, other: dict[str, Entry]) -> bool:
        """Whether the file may be that other list: most ids agree, or most titles do."""
        by_id = self._sharing(lambda entry: entry.has_id and entry.key, other)
        by_id += self._sharing(lambda entry: entry.fixed_id, other)
        if by_id and 2 * sum(record.name == row.name for record, row in by_id) >= len(by_id):
            return True
        titles = self._sharing(lambda entry: entry.name, other)
        if not (by_id and self.is_sheet):
            titles = [(record, row) for record, row in titles if not (record.has_id and row.has_id)]
        is_most = 2 * len(titles) > min(self._sizes[0], len(other))
        return is_most and not self.agreed

    def take_in(self, other: dict[str, Entry], known_as: str) -> None:
        """Count another list's rows as this one's. Ask first if that would overwrite any."""
        pairs = self._sharing(lambda entry: entry.key, other)
        pairs += self._sharing(lambda entry: self.is_sheet and entry.name, other)
        for record, row in () if self.match_by else pairs:
            if record.name != row.name or _differ(record.text, row.text):
                ask(
                    record,
                    f"This looks like the list that was imported {known_as}, but its "
                    f"{quoted(row.title)} is not the same here.",
                    id="it is that list",
                    **({"title": "it is that list, renumbered"} if self.is_sheet else {}),
                    source="it is a list of its own",
                    otherwise="",
                )
        self.stored = other | self.stored
        self._sizes[1] = len(self.stored) + self.agreed.total()

    def _by_id(self) -> None:
        """A few new titles are edits. Where most ids name something else, it is another list."""
        pairs = self._sharing(lambda entry: entry.key)
        unlike = [pair for pair in pairs if not self._are_alike(*pair)]
        # A tracker never gives a key out twice, so one new title alone casts no doubt on it.
        alike = self.agreed.total() + len(pairs) - len(unlike) + (not self.is_sheet)
        doubtful = unlike if len(unlike) > alike else [p for p in unlike if _are_distinct(*p)]
        if doubtful and self.match_by != "id":
            record, row = doubtful[0]
            doubt = (
                f"The id {quoted(record.key)} was {quoted(row.title)} in an earlier import, "
                f"and is {quoted(record.title)} here."
            )
            others = {"title": "the ids were given to other rows"} if self.is_sheet else {}
            ask(record, doubt, id="they are the same, renamed", **others)
        self._take(pairs)

    def _by_title(self) -> None:
        """A sheet gains or loses its ids, and ids that count its rows shift when one is added."""
        self._namesakes_by_text()
        pairs = self._sharing(lambda entry: not entry.has_id and entry.key)
        self._take(pairs)
        found = self._sharing(lambda entry: entry.name)
        if self.match_by not in ("id", "title"):
            self._doubt_titles(pairs + found)
        if self.match_by != "title":
            found = [(record, row) for record, row in found if not (record.has_id and row.has_id)]
        self._take(found)
        if any(record.has_id and not row.has_id for record, row in found):
            # A row that was renamed while the ids were added still has its text.
            by_text = self._sharing(lambda entry: entry.text)
            self._take(p for p in by_text if self._is_new_id_of(*p))

    def _namesakes_by_text(self) -> None:
        """Their order tells rows with one title apart only until the sheet is sorted."""
        sides = (Counter(e.name for e in side.values()) for side in (self.given, self.stored))
        repeated = {name for side in sides for name, count in side.items() if count > 1}
        pairs = self._sharing(lambda e: e.text and e.name in repeated and (e.name, e.text))
        self._take((record, row) for record, row in pairs if not (record.has_id and row.has_id))

    def _is_new_id_of(self, record: Entry, row: Entry) -> bool:
        is_new_id = record.has_id and not row.has_id and record.key not in self.stored
        return is_new_id and self._share_mark(record, row)

    def _doubt_titles(self, pairs: list[Pair]) -> None:
        shared = self.agreed.total() + len(pairs)
        for record, row in pairs:
            title = quoted(record.title)
            is_shifted = record.key in self.stored or row.key in self.given
            # Lists with ids of their own may well have a title or two in common.
            is_related = self.agreed or 2 * shared > self._sizes[0] or self._share_mark(record, row)
            if is_shifted or (record.has_id and row.has_id and is_related):
                doubt = f"{title} had another id in an earlier import."
                ask(record, doubt, title="the rows were renumbered", id="the ids are right")
            is_unrelated = 2 * shared < min(self._sizes) and not (record.has_id and row.has_id)
            if is_unrelated and _differ(record.text, row.text):
                doubt = f"{title} came with another text, in a list that had few of these rows."
                ask(record, doubt, title="it is the same row, edited")

    def _by_fixed_id(self) -> None:
        """It outlasts a change of key. But every Jira site counts its ids from 10000."""
        pairs = [p for p in self._sharing(lambda entry: entry.fixed_id) if not _are_distinct(*p)]
        alike = [pair for pair in pairs if pair[0].key == pair[1].key or self._are_alike(*pair)]
        if len(pairs) > 2 * len(alike) + self.agreed.total() and self.match_by != "id":
            if self.match_by != "title":
                record, row = min(set(pairs) - set(alike), key=lambda pair: pair[0].place)
                doubt = (
                    f"{quoted(record.key)} has the inner id of {quoted(row.key)}, which was "
                    "imported before, but another title."
                )
                ask(record, doubt, id="it was moved and renamed", title="it is another issue")
            pairs = alike
        self._take(pairs)

    def _by_number(self) -> None:
        """`gh` may leave the repository out, so "#12" may or may not be "acme/shop#12"."""
        by_number = defaultdict(list)
        for row in self.stored.values():
            if "#" in row.key:
                by_number[row.key.rpartition("#")[2]].append(row)
        groups = defaultdict(list)
        for record in self.given.values():
            for row in by_number.get(record.key.rpartition("#")[2], ()):
                if record.key.startswith("#") or row.key.startswith("#"):
                    groups[home_of(record.key), home_of(row.key)].append((record, row))
        for pairs in groups.values():
            same = [(record, row) for record, row in pairs if record.name == row.name]
            if 0 < len(same) < len(pairs) and self.match_by not in ("id", "title"):
                ask(
                    next(record for record, row in pairs if record.name != row.name),
                    "This file or an earlier one does not name its repository, and only some "
                    "issues with the same number have the same title.",
                    id="both are from one repository",
                    title="only those are the same",
                )
            self._take(pairs if self.match_by == "id" and (same or len(groups) == 1) else same)

    def _by_moment(self) -> None:
        """A move keeps an issue's title and creation time. So does a bot that files it twice."""
        for record, row in self._sharing(lambda entry: entry.moment and (entry.moment, entry.name)):
            # A transfer changes GitHub's inner id, though hardly ever leaves the number as it was.
            is_transfer = "#" in row.key and row.key.split("#")[-1] != record.key.split("#")[-1]
            is_another = _differ(record.fixed_id, row.fixed_id) and not is_transfer
            if is_another or home_of(record.key) == home_of(row.key) or self.match_by == "id":
                continue
            # A file that still has its old neighbours would have had it too, had it stayed.
            if self.match_by != "title" and not self.agreed[home_of(row.key)]:
                doubt = (
                    f"{quoted(record.key)} has the title and creation time of {quoted(row.key)}, "
                    "which was imported before."
                )
                ask(record, doubt, title="it was moved", id="they are two issues", otherwise="")
            self._take([(record, row)])
            self.moved.append((record, row))

    def _are_alike(self, record: Entry, row: Entry) -> bool:
        if record.name == row.name or (record.moment and record.moment == row.moment):
            return True
        if _are_distinct(record, row):
            return False
        new, old = (set(re.findall(r"\w+", entry.name)) for entry in (record, row))
        return bool(new and old and (new <= old or old <= new)) or self._share_mark(record, row)

    def _share_mark(self, record: Entry, row: Entry) -> bool:
        return bool({record.text, record.url} & {row.text, row.url} - self._common_marks)

    def _sharing(
        self, trait: Callable[[Entry], Hashable], rows: dict[str, Entry] | None = None
    ) -> list[Pair]:
        """Records and rows with the same trait, if they have it. Several pair up in order."""
        waiting = defaultdict(list)
        for row in reversed((self.stored if rows is None else rows).values()):
            if value := trait(row):
                waiting[value].append(row)
        return [
            (record, found.pop())
            for record in self.given.values()
            if (found := waiting.get(trait(record)))
        ]

    def _take(self, pairs: Iterable[Pair]) -> None:
        for record, row in pairs:
            if record.key in self.given and row.key in self.stored:
                self.pairs.append((self.given.pop(record.key), self.stored.pop(row.key)))


def _differ(one: object, other: object) -> bool:
    return bool(one and other and one != other)


def _are_distinct(record: Entry, row: Entry) -> bool:
    """Whether the two differ in something that no edit changes."""
    new, old = record.created_at, row.created_at if row.created_is_stated else None
    is_of_another_day = bool(new and old and abs(new - old) > ZONES_APART)
    return is_of_another_day or _differ(record.fixed_id, row.fixed_id)
