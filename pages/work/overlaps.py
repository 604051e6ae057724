"""Overlaps as people see them: marks on holds, pairs of rivals, and the files most fought over."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Count, F, Max, Prefetch, Q, When

from holds.footprints import listing
from holds.footprints.models import ChangedPath, Footprint, Level, Overlap
from holds.models import Hold
from pages.work.outcomes import Badge
from workspaces.models import Workspace

BADGES = {
    Level.SAME_LINES: Badge("Same lines", "red"),
    Level.RESERVED: Badge("Reserved path", "amber"),
    Level.SAME_FILE: Badge("Same file", "gray"),
}
OVERLAPS_SHOWN = 300
FOUGHT_OVER_FOR = timedelta(days=30)
FOUGHT_OVER_SHOWN = 10
FILES_IN_A_TIMELINE = 20
GRAVITY = Case(*(When(level=level, then=place) for place, level in enumerate(Level)))


@dataclass
class Pair:
    sides: tuple[Footprint, Footprint]
    overlaps: list[Overlap] = field(default_factory=list)


def mark(holds: Collection[Any], now: datetime) -> None:
    """Give each hold, as `overlap`, the badge of its gravest."""
    rows = Overlap.objects.filter(footprint__hold__in=[hold.pk for hold in holds])
    found = rows.current_levels(now) if holds else ()
    for hold in holds:
        hold.overlap = next((BADGES[level] for level in Level if (hold.pk, level) in found), None)


def pairs(workspace: Workspace, now: datetime, of: Hold | None = None) -> tuple[list[Pair], bool]:
    """The gravest first, and whether there are more than these."""
    watched = Footprint.objects.filter(workspace=workspace, is_watched=True)
    one_way = Q(footprint__hold=of) if of else Q(footprint__lt=F("other"))
    rows = Overlap.objects.current(now).filter(one_way, footprint__in=watched)
    shown = listing.with_sides(rows.order_by(GRAVITY, "pk")[: OVERLAPS_SHOWN + 1], now)
    found: dict[object, Pair] = {}
    seen = set()
    for row in sorted(shown[:OVERLAPS_SHOWN], key=lambda row: (row.gravity, row.path)):
        rivals = frozenset([row.footprint.work, row.other.work])
        if (rivals, row.path) not in seen:
            seen.add((rivals, row.path))
            pair = found.setdefault(rivals, Pair((row.footprint, row.other)))
            is_turned = pair.sides[0].work != row.footprint.work
            pair.overlaps.append(row.mirrored() if is_turned else row)
    return list(found.values()), len(shown) > OVERLAPS_SHOWN


def most_fought_over(workspace: Workspace, now: datetime) -> list[dict[str, Any]]:
    """By how many pieces of work were on course for a conflict in them."""
    clashes = Overlap.objects.filter(workspace=workspace, clashed_at__gt=now - FOUGHT_OVER_FOR)
    work = Count("footprint__hold__issue", distinct=True) + Count(
        "footprint", distinct=True, filter=Q(footprint__hold__issue=None)
    )
    by_path = clashes.values("path").annotate(rivals=work, last_at=Max("clashed_at"))
    return [*map(dict, by_path.order_by("-rivals", "-last_at", "path")[:FOUGHT_OVER_SHOWN])]


def first_files() -> Prefetch:
    """For holds: `footprint.first_files`."""
    files = ChangedPath.objects.filter(is_former_name=False).order_by("path")
    return Prefetch("footprint__paths", files[:FILES_IN_A_TIMELINE], "first_files")
