"""Which of two commits is the later one.

Their dates decide where Dibs was told both, and otherwise the order in which it first heard of them
on the default branch. A commit's time on another branch says nothing of when it was merged.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from django.db.models import Q, QuerySet

from tracker.branches import branch_name
from tracker.models import Project, Sighting
from tracker.models.feed import SHORTEST_SHA

_SHA = re.compile(rf"[0-9a-f]{{{SHORTEST_SHA},}}")


class Position(NamedTuple):
    heard: int
    committed_at: datetime | None


def note(project: Project, commits: Sequence[str], branch: str) -> None:
    """Dibs has heard of these, oldest first."""
    shas = list(dict.fromkeys(commit.lower() for commit in commits if commit))
    known = {seen.sha for seen in _sightings(project, shas, [branch_name(branch)])}
    Sighting.objects.bulk_create(
        Sighting(project=project, branch=branch_name(branch), sha=sha, stem=sha[:SHORTEST_SHA])
        for sha in shas
        if sha not in known
    )


def note_with_history(
    project: Project,
    branch: str,
    history: Sequence[str],
    committed_at: datetime | None,
    now: datetime,
) -> None:
    """`history` is a commit and then its ancestors, as git lists them. The date is the first's."""
    shas = [commit.lower() for commit in history]
    on_branch = _sightings(project, shas, [branch_name(branch)])
    known = dict(on_branch.filter(sha__in=shas).values_list("sha", "committed_at"))
    # Any past the first known one would be heard of after their own descendants.
    note(project, list(takewhile(lambda sha: sha not in known, shas))[::-1], branch)
    if committed_at:
        # A wrong clock must not put a commit before its ancestors, nor after all that will follow.
        date = min(max(filter(None, [committed_at, *known.values()])), now)
        on_branch.filter(sha=shas[0], committed_at=None).update(committed_at=date)


class CommitOrder:
    """The order of these commits. One that Dibs has not heard of is neither before nor after."""

    def __init__(self, project: Project, commits: Iterable[str]) -> None:
        self._project = project
        self._positions: dict[str, Position] = {}
        shas = {commit.lower() for commit in commits if commit}
        by_stem = defaultdict(list)
        for seen in _sightings(project, shas, project.default_branches).order_by("pk"):
            by_stem[seen.stem].append(seen)
        for sha in shas:
            if same := [seen for seen in by_stem[sha[:SHORTEST_SHA]] if _are_one(seen.sha, sha)]:
                dates = (seen.committed_at for seen in same)
                self._positions[sha] = Position(same[0].pk, next(filter(None, dates), None))

    def is_later(self, commit: str, than: str) -> bool:
        one, other = self._positions.get(commit.lower()), self._positions.get(than.lower())
        if not (one and other):
            return False
        if one.committed_at and other.committed_at and one.committed_at != other.committed_at:
            return one.committed_at > other.committed_at
        return one.heard > other.heard

    def perhaps_later(self) -> QuerySet[Sighting]:
        """The sightings of every commit that is later than one of these, and maybe of others."""
        positions = self._positions.values()
        if not positions:
            return Sighting.objects.none()
        later = Q(pk__gt=min(position.heard for position in positions))
        if dates := [position.committed_at for position in positions if position.committed_at]:
            later |= Q(committed_at__gt=min(dates))
        return self._project.sightings.filter(later, branch__in=self._project.default_branches)


def _sightings(project: Project, shas: Collection[str], branches: list[str]) -> QuerySet[Sighting]:
    """Of these commits, and of any that start as they do."""
    stems = {sha[:SHORTEST_SHA] for sha in shas}
    return project.sightings.filter(stem__in=stems, branch__in=branches)


def _are_one(sha: str, other: str) -> bool:
    """A SHA and its abbreviation name one commit."""
    short, long = sorted((sha, other), key=len)
    return short == long or bool(_SHA.fullmatch(short) and long.startswith(short))
