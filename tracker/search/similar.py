"""Unfinished issues that a new one may repeat: those whose titles have mostly the same words."""

from fractions import Fraction
from itertools import combinations
from math import ceil, comb

from tracker.models import Issue
from tracker.search import index, words

MOST_SHOWN = 5
LEAST_LIKENESS = Fraction(3, 5)
MOST_WORDS = 16
MOST_COMBINATIONS = 6
CANDIDATES_PER_QUERY = 10


def similar_to(issue: Issue, scope: index.Scope) -> list[Issue]:
    """The most alike first; among equals those of its own project, then the newest."""
    own = _stems(issue.title)
    if not own:
        return []
    queries = [index.all_of([*map(words.in_title, group)]) for group in _groups(own[:MOST_WORDS])]
    unfinished = scope._replace(statuses=Issue.UNFINISHED)
    ranked = [
        (likeness, other.project_id == issue.project_id, other.issue_id)
        for other in index.newest(queries, unfinished, CANDIDATES_PER_QUERY, before=issue.pk)
        if (likeness := _likeness(own, _stems(other.title))) >= LEAST_LIKENESS
    ]
    best = [pk for *_, pk in sorted(ranked, reverse=True)[:MOST_SHOWN]]
    found = Issue.objects.only("ref", "title", "status").in_bulk(best)
    return [found[pk] for pk in best if pk in found]


def _stems(title: str) -> list[str]:
    return words.stems(words.telling(title))


def _likeness(ours: list[str], theirs: list[str]) -> Fraction:
    """The share of both titles' words that are in both."""
    return Fraction(2 * len(set(ours) & set(theirs)), len(ours) + len(theirs))


def _groups(stems: list[str]) -> set[tuple[str, ...]]:
    """Groups of words, of which any title that is alike has at least one whole.

    A title that lacks two of the words has one of any three groups whole, and so on. The larger
    groups are asked for too, so that a crowd of distant titles cannot hide a close one.
    """
    count = len(stems)
    most_missing = count - ceil(count * LEAST_LIKENESS / (2 - LEAST_LIKENESS))
    groups = {tuple(stems)}
    for missing in {min(1, most_missing), most_missing}:
        if comb(count, missing) <= MOST_COMBINATIONS:
            groups |= set(combinations(stems, count - missing))
        else:
            groups |= {tuple(stems[start :: missing + 1]) for start in range(missing + 1)}
    return groups
