"""The search for cycles, against the standard library's sort of the same graph."""

import random
from graphlib import CycleError, TopologicalSorter

from tracker.links import Links

IDS = range(1, 10)


def has_cycle(parents, blockers):
    order = TopologicalSorter()
    for pk in IDS:
        order.add(("finish", pk), ("start", pk))
        order.add(("start", pk), *(("finish", blocker) for blocker in blockers.get(pk, ())))
        if parent := parents.get(pk):
            order.add(("start", pk), ("start", parent))
            order.add(("finish", parent), ("finish", pk))
    try:
        order.prepare()
    except CycleError:
        return True
    return False


def test_a_link_is_refused_just_when_it_makes_a_cycle(monkeypatch):
    monkeypatch.setattr("tracker.links.in_words", str)
    choice, links, parents, blockers = random.Random(1), Links(IDS), {}, {}
    for _ in range(3_000):
        pk, others = choice.choice(IDS), choice.sample(IDS, choice.choice([0, 1, 1, 1, 2]))
        if choice.random() < 0.5:
            parent = others[0] if others else None
            is_refused = bool(links.try_parent(pk, parent))
            assert is_refused == has_cycle(parents | {pk: parent}, blockers)
            parents |= {} if is_refused else {pk: parent}
        else:
            is_refused = bool(links.cycle_through(pk, others))
            assert is_refused == has_cycle(parents, blockers | {pk: others})
            if not is_refused:
                links.change(pk, others)
                blockers[pk] = others
