"""Which issues a search finds, and in what order."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import QuerySet

from tracker.models import Issue
from tracker.search import index, words

BY_ID, IN_TITLE, IN_DESCRIPTION, HALF_TYPED = range(4)


class Hit(NamedTuple):
    """Also a place to go on from: hits come by rank, and within a rank the newest first."""

    rank: int
    issue_id: int


class Queries(NamedTuple):
    by_id: str
    in_title: str
    anywhere: str
    half_typed: str
    """Tried only if the words find nothing as they stand."""

    def only_at(self, rank: int) -> str:
        return {
            BY_ID: self.by_id,
            IN_TITLE: index.without(self.in_title, self.by_id),
            IN_DESCRIPTION: index.without(self.anywhere, index.either(self.in_title, self.by_id)),
            HALF_TYPED: self.half_typed,
        }[rank]


def hits(text: str, scope: index.Scope, most: int, after: Hit | None = None) -> Iterator[Hit]:
    """Issues of that id, then titles, then descriptions; up to `most` of each."""
    if not (queries := _queries(text)):
        return
    last, given = after, set[int]()
    for rank in range(after.rank if after else BY_ID, HALF_TYPED + 1):
        if rank == HALF_TYPED and last and last.rank < rank:
            return
        before = after.issue_id if after and after.rank == rank else index.NO_LATER
        if rank == IN_DESCRIPTION and not after and len(given) < most:
            # Every better hit is known, so the index need not search the titles again.
            query, left_out = queries.anywhere, set(given)
        else:
            query, left_out = queries.only_at(rank), set()
        matches = index.newest([query], scope, most + len(left_out), before)
        for match in [each for each in matches if each.issue_id not in left_out][:most]:
            given.add(match.issue_id)
            yield (last := Hit(rank, match.issue_id))


def narrow(issues: QuerySet[Issue], text: str) -> QuerySet[Issue]:
    """What `hits` finds, for a list that has an order of its own."""
    if not (queries := _queries(text)):
        return issues.filter(title__icontains=text)  # It has only signs.
    found = issues.filter(index.as_filter(index.either(queries.by_id, queries.anywhere)))
    return found if found.exists() else issues.filter(index.as_filter(queries.half_typed))


def _queries(text: str) -> Queries | None:
    typed = words.telling(text)
    stems = words.stems(typed)
    if not typed:
        return None
    in_title = index.all_of([words.in_title(stem) for stem in stems])
    return Queries(words.as_id(text), in_title, index.all_of(stems), index.all_begun(typed))
