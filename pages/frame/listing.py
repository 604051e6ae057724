"""A list that is searched, filtered, sorted and paged by its URL."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import F, Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50
MOST_WORDS = 8
LAST_PAGE = 100_000
MOST_COUNTED = 999
Searcher = Callable[[QuerySet[Any], str], QuerySet[Any]]


def count_up_to(rows: QuerySet[Any]) -> int:
    """Counts one past `MOST_COUNTED` and stops, so that a figure costs the same at any size."""
    return rows.values("pk")[: MOST_COUNTED + 1].count()


@dataclass(frozen=True)
class Filter:
    name: str
    label: str
    choices: Sequence[Any] = ()
    """As for a Django field. With none, any text is accepted, and links set it."""
    where: str | Callable[[str], Q] = ""
    """A lookup, or a function from the chosen value to a condition. Its name unless given."""
    default: str = ""

    @property
    def groups(self) -> list[tuple[str, Sequence[Any]]]:
        """The choices by heading; the first has none."""
        nested = [choice for choice in self.choices if isinstance(choice[1], list)]
        return [("", [choice for choice in self.choices if choice not in nested]), *nested]

    def accepts(self, value: str) -> bool:
        offered = (str(choice) for _, group in self.groups for choice, _ in group)
        return not self.choices or value in offered

    def condition(self, value: str) -> Q:
        return self.where(value) if callable(self.where) else Q(**{self.where or self.name: value})


class Listing:
    """Reads `q`, `sort`, `page` and each filter's name. It never counts, so size costs nothing."""

    def __init__(
        self,
        request: HttpRequest,
        rows: QuerySet[Any] | Callable[[dict[str, str]], QuerySet[Any]],
        *,
        search: Sequence[str] | Searcher = (),
        filters: Sequence[Filter] = (),
        sorts: Mapping[str, Any] | None = None,
        sort: str = "",
        size: int = PAGE_SIZE,
    ) -> None:
        """`rows` may be a function of the filters' values, which then applies them itself."""
        self.request, self.size, self.search, self.sorts = request, size, search, sorts or {}
        self.query = self._given("q")
        self.filters = [(each, self._value_of(each)) for each in filters]
        self.sort = self._given("sort")
        if self.sort.removeprefix("-") not in self.sorts:
            self.sort = sort
        number = self._given("page")
        self.number = min(max(int(number), 1), LAST_PAGE) if number.isdecimal() else 1
        self.offset = (self.number - 1) * size
        if callable(rows):
            rows = rows({each.name: value for each, value in self.filters})
        else:
            rows = rows.filter(*(each.condition(value) for each, value in self.filters if value))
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
    def _fetched(self) -> list[Any]:
        return list(self.matching[self.offset : self.offset + self.size + 1])

    def _given(self, name: str) -> str:
        return self.request.GET.get(name, "").replace("\0", "").strip()[:200]

    def _value_of(self, each: Filter) -> str:
        value = self._given(each.name)
        is_usable = each.name in self.request.GET and (not value or each.accepts(value))
        return value if is_usable else each.default

    def _searched(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if callable(self.search):
            return self.search(rows, self.query) if self.query else rows
        for word in self.query.split()[:MOST_WORDS]:
            anywhere = Q()
            for column in self.search:
                # SQLite folds the case of ASCII letters only, so try the usual spellings.
                spellings = [] if word.isascii() else [word.lower(), word.title(), word.upper()]
                for spelling in dict.fromkeys([word, *spellings]):
                    anywhere |= Q(**{f"{column}__icontains": spelling})
            rows = rows.filter(anywhere)
        return rows

    def _sorted(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.sort:
            return rows
        key = self.sorts[self.sort.removeprefix("-")]
        key = F(key) if isinstance(key, str) else key
        if self.sort.startswith("-"):
            return rows.order_by(key.desc(), "-pk")
        return rows.order_by(key.asc(), "pk")
