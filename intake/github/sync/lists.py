"""Two ways through a long list. Each goes on after a crash, and is free while nothing changes.

`take` stores a page's items, and may be given the same ones again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from intake.github.arrival import Item, line, moment, whole_number
from intake.github.sync.client import Answer
from intake.github.sync.run import PAGE, Run
from intake.github.sync.trouble import Declined

OVERLAP_SECONDS = 120
"""A change can show in a list after a later one does."""
PAGES_A_RUN = 20
DEEPEST_PAGE = 90
"""GitHub refuses pages far down a list."""

Take = Callable[[list[Item]], None]


class Listing(NamedTuple):
    path: str
    filters: str = ""
    id_field: str = "id"

    def query(self, sort: str, direction: str) -> str:
        return f"{self.filters}sort={sort}&direction={direction}&per_page={PAGE}"


def read_latest(run: Run, listing: Listing, take: Take, *, all_at_first: bool = False) -> None:
    """Newest change first, down to where the last reading began.

    In this order an item that changes meanwhile pushes others onto later pages, so none is missed.
    The first page's address is always the same, and so keeps its ETag.
    """
    name = f"latest {listing.path}"
    if run.marks.get(name, {}).get("next"):
        _read_on(run, listing, take, name, None)
    mark = run.marks.get(name, {})
    first = run.get(f"{listing.path}?{listing.query('updated', 'desc')}", mark.get("etag", ""))
    if first.is_unchanged:
        return
    # A full last page stays the same when another is added after it.
    last = run.sync.pages.filter(listing=listing.path, next_query="")
    run.store(lambda _: last.update(etag=""))
    top = max([mark.get("since", 0), *map(_changed_at, first.items())])
    if mark or all_at_first:
        run.mark(name, mark | {"top": top, "new_etag": first.etag, "etag": ""})
        _read_on(run, listing, take, name, first)
    else:
        run.mark(name, {"since": top, "etag": first.etag})


def _read_on(run: Run, listing: Listing, take: Take, name: str, answer: Answer | None) -> None:
    while True:
        mark = run.marks[name]
        try:
            answer = answer or run.get(f"{listing.path}?{mark['next']}")
        except Declined:  # GitHub may have forgotten that place.
            run.mark(name, mark | {"next": ""})
            raise
        since = mark.get("since", 0) - OVERLAP_SECONDS
        items = answer.items()
        wanted = [item for item in items if _changed_at(item) >= since or not _changed_at(item)]
        take(wanted)
        if len(wanted) < len(items) or answer.next_query in ("", mark.get("next")):
            run.mark(name, {"since": mark["top"], "etag": mark["new_etag"]})
            return
        run.mark(name, mark | {"next": answer.next_query})
        answer = None


def has_been_read(run: Run, listing: Listing) -> bool:
    return "since" in run.marks.get(f"latest {listing.path}", {})


def _changed_at(item: Item) -> float:
    at = moment(item, "updated_at")
    return at.timestamp() if at else 0


def read_round(run: Run, listing: Listing, take: Take) -> set[int] | None:
    """Oldest first, some pages each run. At the end of a round, returns the ids that it met.

    This finds what gives an item no new time: a link, a deletion.
    """
    name = f"round {listing.path}"
    mark = run.marks.get(name, {})
    is_whole = run.is_thorough or not mark.get("is_repeat")
    pages = run.sync.pages.filter(listing=listing.path)
    position = 0 if run.is_thorough and mark.get("is_repeat") else mark.get("position", 0)
    before = pages.filter(position=position - 1).first()
    position = start = position if before else 0
    query = before.next_query if before else listing.query("created", "asc")
    while query and (is_whole or position < start + PAGES_A_RUN):
        try:
            following = _read_page(run, listing, take, position, query)
        except Declined:  # GitHub may no longer know the place that the last `Link` named.
            run.store(lambda _, last: last.update(etag=""), pages.filter(position=position - 1))
            run.mark(name, mark | {"position": max(position - 1, 0)})
            raise
        position, query = position + 1, following if following != query else ""
        if not mark.get("is_repeat"):
            run.mark(name, {"position": position})
    if query:
        run.mark(name, {"position": position, "is_repeat": True})
        return None
    if pages.filter(position__gte=position).exists():
        run.store(lambda _: pages.filter(position__gte=position).delete())
    run.mark(name, {"is_repeat": True})
    return {each for ids in pages.values_list("ids", flat=True).iterator() for each in ids}


def has_gone_round(run: Run, listing: Listing) -> bool:
    return bool(run.marks.get(f"round {listing.path}", {}).get("is_repeat"))


def _read_page(run: Run, listing: Listing, take: Take, position: int, query: str) -> str:
    place: dict[str, Any] = {"listing": listing.path, "position": position}
    known = run.sync.pages.filter(query=query, **place).defer("ids").first()
    answer = run.get(f"{listing.path}?{query}", known.etag if known else "")
    if known and answer.is_unchanged:
        return known.next_query
    take(answer.items())
    if answer.next_query and (position + 1) % DEEPEST_PAGE == 0:
        answer = answer._replace(next_query=_from_its_end(listing, answer, query))
    page = {"query": query, "next_query": answer.next_query, "etag": answer.etag}
    ids = [whole_number(item, listing.id_field) for item in answer.items()]
    run.store(lambda _: run.sync.pages.update_or_create(defaults=page | {"ids": ids}, **place))
    return answer.next_query


def _from_its_end(listing: Listing, answer: Answer, query: str) -> str:
    """A new first page, of what has changed since this one's last item was made."""
    since = urlencode({"since": line(answer.items()[-1], "created_at") if answer.items() else ""})
    is_further = since != "since=" and since not in query
    return f"{listing.query('created', 'asc')}&{since}" if is_further else answer.next_query
