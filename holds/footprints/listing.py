"""Overlaps as they are listed: the gravest first, and each once."""

from collections.abc import Iterable
from datetime import datetime

from holds.footprints.models import Footprint, Overlap, OverlapQuerySet


def with_sides(rows: OverlapQuerySet, now: datetime) -> list[Overlap]:
    """Each footprint is read once, however many rows name it."""
    found = list(rows)
    ids = {pk for row in found for pk in (row.footprint_id, row.other_id)}
    sides = Footprint.objects.at_stake(now).select_related("hold__agent").in_bulk(ids)
    found = [row for row in found if row.footprint_id in sides and row.other_id in sides]
    for row in found:
        row.footprint, row.other = sides[row.footprint_id], sides[row.other_id]
    return found


def each_once(overlaps: Iterable[Overlap]) -> list[Overlap]:
    """A path may be both changed and reserved, and an issue both leased and claimed."""
    ordered = sorted(overlaps, key=lambda row: (row.gravity, row.path, row.other_id, row.pk or 0))
    gravest: dict[object, Overlap] = {}
    for row in ordered:
        gravest.setdefault((row.footprint.holder, row.other.work, row.path), row)
    return list(gravest.values())
