"""A list that is searched, filtered, sorted and paged by its URL."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.contrib.admin.utils import get_fields_from_path
from django.core.exceptions import FieldDoesNotExist
from django.db.models import CharField, Count, F, Q, QuerySet, TextField
from django.http import HttpRequest

from operations.db import Caseless

PAGE_SIZE = 50
MOST_WORDS = 8
LAST_PAGE = 100_000
MOST_COUNTED = 999
MOST_IN_A_TOTAL = 5_000
MOST_SELECTED = 500
WHOLE_LIST = "Dibs-Whole-List"
"""The header with which "select all that match" asks for one page of `MOST_SELECTED` rows."""
OWN_PARAMETERS = ("q", "sort", "page", "view")
Searcher = Callable[[QuerySet[Any], str], QuerySet[Any]]


def count_up_to(rows: QuerySet[Any], most: int = MOST_COUNTED) -> int:
    """Counts one past `most` and stops, so that a figure costs the same at any size."""
    return rows.values("pk")[: most + 1].count()


def count_by(rows: QuerySet[Any], column: str) -> Counter[Any]:
    return Counter(dict(rows.order_by().values_list(column).annotate(Count("pk"))))


def labelled_choices(choices: Iterable[Any]) -> list[Any]:
    return [(choice, choice) if isinstance(choice, str) else choice for choice in choices]


def by_heading(choices: Sequence[Any]) -> list[tuple[str, Sequence[Any]]]:
    """The first group has no heading."""
    nested = [choice for choice in choices if isinstance(choice[1], list)]
    return [("", [choice for choice in choices if choice not in nested]), *nested]


def spellings(word: str) -> set[str]:
    """SQLite folds the case of ASCII letters only, so a search tries the usual ones."""
    return {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}


def in_any(columns: Iterable[str], texts: Collection[str]) -> Q:
    found = (Q(**{f"{column}__icontains": text}) for column in columns for text in texts)
    return reduce(or_, found, Q())


def not_applied(request: HttpRequest, known: Collection[str]) -> list[str]:
    """The parts of the address that mean nothing to its page."""
    given = ((name, _given(request, name)) for name in request.GET if name not in known)
    return [f"{name}={value}" for name, value in given if value]


def _given(request: HttpRequest, name: str) -> str:
    return request.GET.get(name, "").replace("\0", "").strip()[:200]


@dataclass(frozen=True)
class Filter:
    name: str
    label: str
    choices: Collection[Any] = ()
    """As for `OperationForm.offer`. With none, any text is accepted, and links set it."""
    where: str | Callable[[str], Q] = ""
    """A lookup, or a function from the chosen value to a condition. Its name unless given."""
    default: str = ""

    @property
    def groups(self) -> list[tuple[str, Sequence[Any]]]:
        return by_heading(labelled_choices(self.choices))

    def accepts(self, value: str) -> bool:
        offered = (str(choice) for _, group in self.groups for choice, _ in group)
        return not self.choices or value in offered

    def condition(self, value: str) -> Q:
        return self.where(value) if callable(self.where) else Q(**{self.where or self.name: value})


class Listing:
    """Reads `q`, `sort`, `page` and each filter's name."""

    def __init__(
        self,
        request: HttpRequest,
        rows: QuerySet[Any] | Callable[[dict[str, str]], QuerySet[Any]],
        *,
        search: Sequence[str] | Searcher = (),
        names: Sequence[str] = (),
        filters: Sequence[Filter] = (),
        sorts: Mapping[str, Any] | None = None,
        sort: str = "",
        size: int = PAGE_SIZE,
        view: str = "",
    ) -> None:
        """`rows` may be a function of the filters' values, which then applies them itself.

        A search for the whole of one of the columns in `names` finds its row past the filters'
        defaults. A sort is a column or an expression, and text sorts without regard to case.
        `view` is the tab that the list is on.
        """
        self.request, self.search, self.names, self.sorts = request, search, names, sorts or {}
        is_whole = WHOLE_LIST in request.headers
        self.size = MOST_SELECTED if is_whole else size
        self.view, self.query = view, self._given("q")
        self.filters = [(each, self._value_of(each)) for each in filters]
        self.sort = self._given("sort")
        if self.sort.removeprefix("-") not in self.sorts:
            self.sort = sort
        number = "1" if is_whole else self._given("page")
        self.number = min(max(int(number), 1), LAST_PAGE) if number.isdecimal() else 1
        self.offset = (self.number - 1) * size
        if self.unknown_choices:
            defaults = {each.name: each.default for each in filters}
            rows = (rows(defaults) if callable(rows) else rows).none()
        elif callable(rows):
            rows = rows({each.name: value for each, value in self.filters})
        else:
            rows = rows.filter(*(self._condition(*chosen) for chosen in self.filters if chosen[1]))
        self.matching = self._sorted(self._searched(rows))

    @property
    def rows(self) -> list[Any]:
        return self._fetched[: self.size]

    @property
    def is_searchable(self) -> bool:
        return bool(self.search)

    @property
    def has_next(self) -> bool:
        return len(self._fetched) > self.size

    @property
    def is_narrowed(self) -> bool:
        """If so, an empty list means "no match" and not "nothing yet"."""
        chosen = any(value != each.default for each, value in self.filters)
        return bool(self.query) or chosen or self.number > 1

    @cached_property
    def total(self) -> int:
        """How many rows match; one more than `MOST_IN_A_TOTAL` if there are more."""
        if not self.has_next and (self.rows or self.number == 1):
            return self.offset + len(self.rows)
        return count_up_to(self.matching.order_by(), MOST_IN_A_TOTAL)

    @property
    def extent(self) -> str:
        total = f"{self.total:,}"
        if self.has_next and self.total > MOST_IN_A_TOTAL:
            total = f"more than {MOST_IN_A_TOTAL:,}"
        if not (self.rows and (self.has_next or self.number > 1)):
            return f"{total} in all"
        return f"{self.offset + 1:,}–{self.offset + len(self.rows):,} of {total}"

    @property
    def unknown_choices(self) -> list[tuple[Filter, str]]:
        """Nothing matches these: without them, a link would show another list than it meant."""
        return [(each, value) for each, value in self.filters if value and not each.accepts(value)]

    @property
    def ignored(self) -> list[str]:
        """The parts of the address that mean nothing to this list."""
        known = {*OWN_PARAMETERS, *(each.name for each, _ in self.filters)}
        in_use = {"sort": self.sort, "view": self.view}
        known -= {name for name, value in in_use.items() if self._given(name) != value}
        return not_applied(self.request, known)

    @cached_property
    def _fetched(self) -> list[Any]:
        return list(self.matching[self.offset : self.offset + self.size + 1])

    def _given(self, name: str) -> str:
        return _given(self.request, name)

    def _value_of(self, each: Filter) -> str:
        return self._given(each.name) if each.name in self.request.GET else each.default

    def _condition(self, each: Filter, value: str) -> Q:
        condition = each.condition(value)
        if self.query and value == each.default:
            for column in self.names:
                condition |= Q(**{f"{column}__iexact": self.query})
        return condition

    def _searched(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if callable(self.search):
            return self.search(rows, self.query) if self.query else rows
        for word in self.query.split()[:MOST_WORDS]:
            rows = rows.filter(in_any(self.search, spellings(word)))
        return rows

    def _sorted(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.sort:
            return rows
        key = self.sorts[self.sort.removeprefix("-")]
        if isinstance(key, str):
            key = Caseless(key) if _is_text(rows, key) else F(key)
        if self.sort.startswith("-"):
            return rows.order_by(key.desc(), "-pk")
        return rows.order_by(key.asc(), "pk")


def _is_text(rows: QuerySet[Any], column: str) -> bool:
    try:
        return isinstance(get_fields_from_path(rows.model, column)[-1], CharField | TextField)
    except FieldDoesNotExist:  # an annotation
        return False
