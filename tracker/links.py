"""How issues are linked, and the rules that links must keep: no cycles, and a bounded depth.

An issue starts after its blockers finish and its parent may start. It finishes after it starts
and its children finish. Links make a cycle when one of those moments would have to follow itself.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from django.db.models import QuerySet

from tracker.models import Block, Issue

MAX_LEVELS = 10
"""Of an issue and the sub-issues beneath it."""
READ_AT_ONCE = 2_000
CYCLE_ENDS_SHOWN = 25

START, FINISH = "start", "finish"
Moment = tuple[str, int]


class Peers:
    """Issues that were met together are read together, so a batch costs no query for each row."""

    def __init__(self) -> None:
        self._of: dict[int, list[int]] = {}

    def add(self, ids: Iterable[int]) -> None:
        new = [pk for pk in dict.fromkeys(ids) if pk not in self._of]
        for start in range(0, len(new), READ_AT_ONCE):
            peers = new[start : start + READ_AT_ONCE]
            self._of |= dict.fromkeys(peers, peers)

    def of(self, pk: int) -> list[int]:
        return self._of.get(pk, [pk])


class Relation:
    """One kind of link, read as it is needed, with changes that are not saved yet."""

    def __init__(self, rows: QuerySet[Any], source: str, target: str, peers: Peers) -> None:
        self._rows, self._source, self._target, self._peers = rows, source, target, peers
        self._read: dict[str, dict[int, list[int]]] = {source: {}, target: {}}
        self._changed_to: dict[int, set[int]] = defaultdict(set)
        self.changed: dict[int, Sequence[int]] = {}

    def __getitem__(self, pk: int) -> Sequence[int]:
        return self.changed[pk] if pk in self.changed else self.stored(pk)

    def __setitem__(self, pk: int, targets: Sequence[int]) -> None:
        for old in self.changed.get(pk, ()):
            self._changed_to[old].discard(pk)
        for new in targets:
            self._changed_to[new].add(pk)
        self.changed[pk] = targets

    def stored(self, pk: int) -> Sequence[int]:
        return self._other_ends(pk, self._source, self._target)

    def pointing_at(self, pk: int) -> Iterator[int]:
        stored = self._other_ends(pk, self._target, self._source)
        yield from (each for each in stored if each not in self.changed)
        yield from self._changed_to[pk]

    def _other_ends(self, pk: int, near: str, far: str) -> list[int]:
        known = self._read[near]
        if pk not in known:
            found: dict[int, list[int]] = {peer: [] for peer in self._peers.of(pk)}
            rows = self._rows.filter(**{f"{near}__in": found, f"{far}__isnull": False})
            for here, there in rows.values_list(near, far):
                found[here].append(there)
            known |= found
            self._peers.add(there for ends in found.values() for there in ends)
        return known[pk]


class Links:
    """Try changes to the links of some issues, each on top of the last. Nothing is saved.

    Name in `others` the issues that they may be linked to, so that those are read at once.
    """

    def __init__(self, issue_ids: Collection[int], others: Collection[int] = ()) -> None:
        peers = self.peers = Peers()
        peers.add(issue_ids)
        peers.add(others)
        self.blockers = Relation(Block.objects.all(), "issue", "blocker", peers)
        self.parents = Relation(Issue.objects.all(), "pk", "parent", peers)
        self.originals = Relation(Issue.objects.all(), "pk", "duplicate_of", peers)

    def change(self, issue_id: int, blocker_ids: Sequence[int]) -> None:
        self.blockers[issue_id] = blocker_ids

    def cycle_through(self, issue_id: int, blocker_ids: Sequence[int]) -> list[int]:
        """A cycle that these blockers would close, if any."""
        return self._cycle((START, issue_id), [(FINISH, pk) for pk in blocker_ids])

    def try_parent(self, issue_id: int, parent_id: int | None) -> str:
        """Give the issue this parent, or leave it as it is and say why it cannot have it."""
        before, self.parents[issue_id] = self.parents[issue_id], []
        if parent_id is None:
            return ""
        problem = self._parent_problem(issue_id, parent_id)
        self.parents[issue_id] = before if problem else [parent_id]
        return problem

    def try_duplicate(self, issue_id: int, original_id: int | None) -> str:
        """Pass what the issue blocks, and its own duplicates, to the original; or say why not."""
        if original_id is None:
            self.originals[issue_id] = []
            return ""
        (first,) = self.originals[original_id] or [original_id]
        if issue_id in (original_id, first):
            return in_words([issue_id, *{original_id} - {issue_id}, issue_id])
        before = {pk: self.blockers[pk] for pk in self.blockers.pointing_at(issue_id)}
        if cycle := self._pass_on(issue_id, first, before):
            for waiter, blockers in before.items():
                self.blockers[waiter] = blockers
            return in_words(cycle)
        for duplicate in (issue_id, *self.originals.pointing_at(issue_id)):
            self.originals[duplicate] = [first]
        return ""

    def _pass_on(self, issue_id: int, original_id: int, waiters: Collection[int]) -> list[int]:
        for waiter in waiters:
            self.blockers[waiter] = [pk for pk in self.blockers[waiter] if pk != issue_id]
        for waiter in waiters:
            if original_id not in (waiter, *self.blockers[waiter]):
                if cycle := self.cycle_through(waiter, [original_id]):
                    return cycle
                self.blockers[waiter] = [*self.blockers[waiter], original_id]
        return []

    def _parent_problem(self, issue_id: int, parent_id: int) -> str:
        cycle = self._cycle((START, issue_id), [(START, parent_id)])
        if cycle := cycle or self._cycle((FINISH, parent_id), [(FINISH, issue_id)]):
            return in_words(cycle)
        above = 1 + len(self._ancestors(parent_id))
        if above + self._levels_from(issue_id) > MAX_LEVELS:
            return f"Issues nest at most {MAX_LEVELS} levels deep."
        return ""

    def _cycle(self, moment: Moment, awaited: Sequence[Moment]) -> list[int]:
        """The issues on the cycle that `moment` would close by waiting for these.

        It searches from both ends, and so costs about as much as the smaller side of the graph.
        """
        if not awaited:
            return []
        # What one end waits for already cannot lead back to it, so siblings stay in their family.
        shared = set.intersection(*(self._ancestors(pk) for _, pk in awaited))
        ahead = _Search(awaited, self._waits_for, {(START, a) for a in self._ancestors(moment[1])})
        behind = _Search([moment], self._awaited_by, {(FINISH, above) for above in shared})
        met = moment if moment in awaited else None
        while met is None and ahead.queue and behind.queue:
            # Mostly nothing waits for the issue, which a few steps back are enough to show.
            goes_back = len(behind.came_from) <= len(ahead.came_from) + MAX_LEVELS
            met = behind.step(ahead) if goes_back else ahead.step(behind)
        if met is None:
            return []
        path = [moment, *ahead.way_back(met)[::-1], *behind.way_back(met)[1:]]
        issues = [pk for pk, _ in groupby(pk for _, pk in path)]
        return issues * 2 if len(issues) == 1 else issues

    def _ancestors(self, pk: int) -> set[int]:
        return {
            above for parent in self.parents[pk] for above in (parent, *self._ancestors(parent))
        }

    def _levels_from(self, pk: int) -> int:
        return 1 + max(map(self._levels_from, self.parents.pointing_at(pk)), default=0)

    def _waits_for(self, kind: str, pk: int) -> Iterator[Moment]:
        if kind == START:
            yield from ((FINISH, blocker) for blocker in self.blockers[pk])
            yield from ((START, parent) for parent in self.parents[pk])
        else:
            yield START, pk
            yield from ((FINISH, child) for child in self.parents.pointing_at(pk))

    def _awaited_by(self, kind: str, pk: int) -> Iterator[Moment]:
        if kind == START:
            yield FINISH, pk
            yield from ((START, child) for child in self.parents.pointing_at(pk))
        else:
            yield from ((START, waiter) for waiter in self.blockers.pointing_at(pk))
            yield from ((FINISH, parent) for parent in self.parents[pk])


class _Search:
    def __init__(
        self,
        first: Sequence[Moment],
        follow: Callable[[str, int], Iterator[Moment]],
        dead_ends: set[Moment],
    ) -> None:
        self.came_from: dict[Moment, Moment | None] = dict.fromkeys(first)
        self.queue = deque((moment, follow(*moment)) for moment in first)
        self._follow, self._dead_ends = follow, dead_ends

    def step(self, other: "_Search") -> Moment | None:
        """Follow one link. Returns where this search meets the other, if it does."""
        here, onward = self.queue[0]
        there = next(onward, None)
        if there is None:
            self.queue.popleft()
        elif there in self._dead_ends:
            return None
        elif there not in self.came_from:
            self.came_from[there] = here
            self.queue.append((there, self._follow(*there)))
        return there if there in other.came_from else None

    def way_back(self, moment: Moment) -> list[Moment]:
        way = [moment]
        while earlier := self.came_from[way[-1]]:
            way.append(earlier)
        return way


def in_words(cycle: list[int]) -> str:
    refs = dict(Issue.objects.filter(pk__in=cycle).values_list("pk", "ref"))
    path = [refs.get(pk, "a new issue") for pk in cycle]
    start, end = path[:CYCLE_ENDS_SHOWN], path[-CYCLE_ENDS_SHOWN:]
    between = len(path) - len(start) - len(end)
    shown = [*start, f"({between:,} more)", *end] if between > 1 else path
    return f"This would make a cycle: {' → '.join(shown)}."
