"""Stores footprints and reservations, and brings their overlaps up to date.

The caller has passed `take_turn`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from dibs.footprints import globs, shape
from holds.footprints import finding, news
from holds.footprints.finding import Files, Side
from holds.footprints.models import HEADER, ChangedPath, Footprint, Level, Overlap, Reservation
from holds.models import Hold
from operations.bulk import chunks, insert_rows, update_rows
from operations.refusal import invalid
from tracker.models import Issue
from workspaces.actors import Actor

MOST_GLOBS = 100
MOST_PATTERNS = 200
MOST_SEARCHING_CHARACTERS = 2_000
"""Each may be tried on every changed path, while other reports wait for their turn."""
BEARS_ON_EVERY_FILE = ("repository", "base", "commits", "checkout")
ON_EACH_WRITE = ("sees_only", "reported_at", "is_watched")
"""Never its hold, which a lease that is resumed meanwhile may have changed."""
FINDINGS = ("level", "reason", "lines", "other_lines")


@dataclass(frozen=True)
class Report:
    footprint: shape.Footprint
    branch: str = ""
    checkout: str = ""
    stamp: str = ""
    list_overlaps: bool = False

    def columns(self) -> dict[str, Any]:
        sent: dict[str, Any] = dict(self.footprint)
        own = {"branch": self.branch, "checkout": self.checkout, "stamp": self.stamp}
        return {name: sent[name] for name in HEADER} | own | {"file_count": len(sent["files"])}


def record(actor: Actor, holds: Sequence[Hold], report: Report, now: datetime) -> None:
    columns, files = report.columns(), finding.by_path(report.footprint["files"])
    sides = [_side_of(actor, hold, now) for hold in holds]
    left_behind = [each.pk for each in _left_behind([side.footprint for side in sides], report)]
    Footprint.objects.filter(pk__in=left_behind).update(stamp=report.stamp)
    for mine in (side for side in sides if side.footprint.pk not in left_behind):
        footprint = mine.footprint
        is_afresh = not footprint.stamp or any(
            getattr(footprint, name) != columns[name] for name in BEARS_ON_EVERY_FILE
        )
        for name, value in columns.items():
            setattr(footprint, name, value)
        footprint.save(update_fields=[*columns, *ON_EACH_WRITE] if footprint.pk else None)
        changed = _store_files(footprint, mine.files, files)
        is_whole = is_afresh or report.list_overlaps
        _compare(Side(footprint, files, mine.globs), None if is_whole else changed, now)


def compare_again(footprint: Footprint, now: datetime) -> None:
    """For work that is at stake once more. The others have not been compared with it meanwhile."""
    _compare(Side(footprint, dict(footprint.paths.values_list("path", "change")), ()), None, now)


def reserve(actor: Actor, holds: Sequence[Hold], wanted: list[str], now: datetime) -> list[str]:
    """Returns all that these holds have reserved."""
    reserved: list[str] = []
    for hold in holds:
        mine = _side_of(actor, hold, now)
        new = [glob for glob in wanted if glob not in mine.globs]
        _check_limits([*mine.globs, *new])
        mine.footprint.save(update_fields=ON_EACH_WRITE if mine.footprint.pk else None)
        where = {"footprint": mine.footprint, "workspace": actor.workspace}
        insert_rows([Reservation(glob=g, start=globs.fixed_start(g), **where) for g in new])
        _compare(Side(mine.footprint, mine.files, [*mine.globs, *new]), None, now)
        reserved += [*mine.globs, *new]
    return list(dict.fromkeys(reserved))


def preview(actor: Actor, asker: Hold, report: Report, now: datetime) -> list[Overlap]:
    """For a session that holds nothing. Nothing is stored, and nobody is told."""
    footprint = Footprint(hold=asker, workspace=actor.workspace, **report.columns())
    files = finding.by_path(report.footprint["files"])
    return finding.find(Side(footprint, files, ()), set(files), now)


def _check_limits(reserved: list[str]) -> None:
    if len(reserved) > MOST_GLOBS:
        raise invalid("paths", f"A hold can reserve at most {MOST_GLOBS} globs in all.")
    if sum(map(globs.count_patterns, reserved)) > MOST_PATTERNS:
        raise invalid("paths", f"A hold's globs may stand for at most {MOST_PATTERNS} patterns.")
    if sum(map(globs.count_searching_characters, reserved)) > MOST_SEARCHING_CHARACTERS:
        raise invalid(
            "paths",
            f"A hold's patterns may have {MOST_SEARCHING_CHARACTERS:,} characters in all from "
            "their first `*` on. Reserve whole folders instead.",
        )


def _left_behind(footprints: Sequence[Footprint], report: Report) -> list[Footprint]:
    """Those whose commits stay on their branch, while the checkout has gone on to other work."""
    elsewhere = [
        each
        for each in footprints
        if each.commits
        and each.branch != report.branch
        and each.commits[0] not in report.footprint["commits"]
    ]
    refs_here = {each.ref for each in footprints} - {each.ref for each in elsewhere}
    return [each for each in elsewhere if refs_here or _is_in_review(each.hold)]


def _is_in_review(hold: Hold) -> bool:
    return hold.issue is not None and hold.issue.status == Issue.Status.IN_REVIEW


def _side_of(actor: Actor, hold: Hold, now: datetime) -> Side:
    """As it is stored, ready to be saved again."""
    footprint = Footprint.objects.filter(hold=hold).first() or Footprint(workspace=actor.workspace)
    footprint.hold, footprint.is_held = hold, True
    footprint.sees_only, footprint.reported_at = actor.project_key, now
    if footprint.pk is None:
        return Side(footprint, {}, [])
    if not footprint.is_watched:
        footprint.is_watched = True
        footprint.paths.update(watched_in=footprint.workspace_id)
    reserved = footprint.reservations.order_by("pk").values_list("glob", flat=True)
    return Side(footprint, dict(footprint.paths.values_list("path", "change")), list(reserved))


def _store_files(footprint: Footprint, old: Files, new: Files) -> set[str]:
    """Returns the paths that differ."""
    changed = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    for chunk in chunks(changed & old.keys()):
        footprint.paths.filter(path__in=chunk).delete()
    where = {"footprint": footprint, "watched_in": footprint.workspace_id}
    insert_rows(
        [
            ChangedPath(path=path, change=each, is_former_name=path != each["path"], **where)
            for path, each in new.items()
            if path in changed
        ]
    )
    return changed


def _compare(mine: Side, paths: set[str] | None, now: datetime) -> None:
    """At these paths, or else at all."""
    stored = {_key(row): row for row in _stored(mine.footprint, paths)}
    found = finding.find(mine, finding.all_paths(mine) if paths is None else paths, now)
    arisen = [each for each in found if _is_new(each, stored.get(_key(each)))]
    # Before the writes, so that what its holder knew can be told from what is new.
    news.tell_of_overlaps(mine.footprint, arisen, now)
    added, changed = [], []
    for each in (*found, *map(Overlap.mirrored, found)):
        row = stored.pop(_key(each), None)
        clashes_anew = each.level == Level.SAME_LINES and _is_new(each, row)
        each.clashed_at = now if clashes_anew else row.clashed_at if row else None
        if row is None:
            added.append(each)
        elif row.is_over or _findings(row) != _findings(each):
            each.pk = row.pk
            changed.append(each)
    insert_rows(added)
    update_rows(changed, [*FINDINGS, "clashed_at", "is_over"])
    for chunk in chunks([row.pk for row in stored.values() if not row.is_over]):
        Overlap.objects.filter(pk__in=chunk).end()


def _stored(footprint: Footprint, paths: Collection[str] | None) -> list[Overlap]:
    if paths is None:
        return list(Overlap.objects.filter(Q(footprint=footprint) | Q(other=footprint)))
    return [
        row
        for chunk in chunks(paths)
        for row in Overlap.objects.filter(
            Q(footprint=footprint, path__in=chunk) | Q(other=footprint, other_path__in=chunk)
        )
    ]


def _key(row: Overlap) -> tuple[object, ...]:
    reserver = row.reason if row.level == Level.RESERVED else ""
    return row.footprint_id, row.other_id, row.path, row.other_path, reserver


def _is_new(found: Overlap, stored: Overlap | None) -> bool:
    return stored is None or stored.is_over or stored.level != found.level


def _findings(row: Overlap) -> tuple[object, ...]:
    return row.level, row.reason, [*map(list, row.lines)], [*map(list, row.other_lines)]
