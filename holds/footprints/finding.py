"""Which footprints one overlaps. Only the others' rows for its own paths are read."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from dibs.footprints import comparing, globs
from dibs.footprints.comparing import changed_lines, paths_of
from dibs.footprints.shape import FileChange
from holds.footprints.models import ChangedPath, Footprint, Level, Overlap, Reservation, Reserver
from operations.bulk import chunks

Files = dict[str, FileChange]
"""By each of their paths."""


@dataclass(frozen=True)
class Side:
    """A footprint, with those of its files and globs that bear on a comparison."""

    footprint: Footprint
    files: Files
    globs: Collection[str]

    def has_reserved(self, path: str) -> bool:
        return self.footprint.is_held and any(globs.matches(glob, path) for glob in self.globs)

    def lines_in(self, path: str) -> list[tuple[int, int]]:
        return changed_lines(self.files[path]) if path in self.files else []


def by_path(changes: Collection[FileChange]) -> Files:
    former = {path: change for change in changes for path in paths_of(change)}
    return former | {change["path"]: change for change in changes}


def all_paths(mine: Side) -> set[str]:
    """Every path at which it can overlap: its own, and the others' that its globs name."""
    workspace, found = mine.footprint.workspace_id, {*mine.files, *mine.globs}
    paths: set[str] = set()
    for start in set(map(globs.fixed_start, mine.globs)):
        changed = ChangedPath.objects.filter(watched_in=workspace, path__startswith=start)
        reserved = Reservation.objects.filter(workspace=workspace, start__startswith=start)
        paths |= {*changed.values_list("path", flat=True), *reserved.values_list("glob", flat=True)}
    return found.union(filter(mine.has_reserved, paths))


def find(mine: Side, paths: set[str], now: datetime) -> list[Overlap]:
    """Its overlaps at these paths, unsaved."""
    changes = [each for path, each in mine.files.items() if path == each["path"] and path in paths]
    found: list[Overlap] = []
    for theirs in _others_at(mine.footprint, paths.union(*map(paths_of, changes)), now):
        sides = {"footprint": mine.footprint, "other": theirs.footprint}
        their_changes = list({each["path"]: each for each in theirs.files.values()}.values())
        compared = comparing.overlaps(
            mine.footprint.as_sent(changes), theirs.footprint.as_sent(their_changes)
        )
        found += [
            Overlap(workspace_id=mine.footprint.workspace_id, **sides, **each)
            for each in (*compared, *_reserved(mine, theirs, paths))
        ]
    return found


def _reserved(mine: Side, theirs: Side, paths: set[str]) -> Iterator[dict[str, object]]:
    """A glob counts as a path, so that two reservations meet before either's first edit."""
    for reason, reserver, editor in ((Reserver.OTHER, theirs, mine), (Reserver.YOU, mine, theirs)):
        edited = paths.intersection([*editor.files, *editor.globs]) if reserver.globs else ()
        for path in filter(reserver.has_reserved, sorted(edited)):
            yield {
                "path": path,
                "other_path": path,
                "level": Level.RESERVED,
                "reason": reason,
                "lines": mine.lines_in(path),
                "other_lines": theirs.lines_in(path),
            }


def _others_at(mine: Footprint, paths: set[str], now: datetime) -> list[Side]:
    files: dict[int, Files] = defaultdict(dict)
    reserved: dict[int, set[str]] = defaultdict(set)
    for chunk in chunks(paths):
        rows = ChangedPath.objects.filter(watched_in=mine.workspace_id, path__in=chunk)
        for other, path, change in rows.values_list("footprint", "path", "change"):
            files[other][path] = change
    for chunk in chunks({start for path in paths for start in globs.starts_of(path)}):
        announced = Reservation.objects.filter(workspace=mine.workspace_id, start__in=chunk)
        for other, glob in announced.values_list("footprint", "glob"):
            reserved[other].add(glob)
    at_stake = Footprint.objects.at_stake(now).select_related("hold__agent").order_by("pk")
    return [
        Side(other, files[other.pk], reserved[other.pk])
        for chunk in chunks({*files, *reserved} - {mine.pk})
        for other in at_stake.filter(pk__in=chunk)
        if _are_rivals(mine, other)
    ]


def _are_rivals(mine: Footprint, other: Footprint) -> bool:
    is_same_work = mine.hold.issue_id and mine.hold.issue_id == other.hold.issue_id
    # Two sessions in one folder send the same edits, each at its own moment.
    is_same_folder = other.is_held and mine.checkout and mine.checkout == other.checkout
    if mine.holder == other.holder or is_same_work or is_same_folder:
        return False
    if mine.repository and other.repository:
        return comparing.same_repository(mine.as_sent([]), other.as_sent([]))
    return mine.hold.project_key == other.hold.project_key
