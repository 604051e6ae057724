"""Whether git would conflict on merging two footprints' changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import Literal, TypedDict

from dibs.footprints.shape import COMMIT_DIGITS, FileChange, Footprint, Hunk

Reason = Literal[
    "lines", "both_added", "deleted", "renamed", "whole_file",
    "elsewhere", "identical", "different_bases", "cut",
]  # fmt: skip
NO_CONFLICT_FORESEEN = ("elsewhere", "identical", "different_bases", "cut")


class Overlap(TypedDict):
    path: str
    other_path: str
    level: Literal["same_lines", "same_file"]
    reason: Reason
    lines: list[tuple[int, int]]
    """First and last, numbered as in the base: those that clash, or else all that changed."""
    other_lines: list[tuple[int, int]]


def same_repository(mine: Footprint, theirs: Footprint) -> bool:
    has_same_base = bool(mine["base"]) and mine["base"] == theirs["base"]
    return has_same_base or not set(mine["repository"]).isdisjoint(theirs["repository"])


def paths_of(change: FileChange) -> set[str]:
    """Two changes overlap only if they have one of these in common, so index by them."""
    return {change["path"], change["old_path"]} - {""}


def overlaps(mine: Footprint, theirs: Footprint) -> list[Overlap]:
    """Either may list only those of its files that share a path with the other."""
    shared = {commit[:COMMIT_DIGITS] for commit in {*mine["commits"]} & {*theirs["commits"]}}
    others = _not_yet_in(mine, theirs, shared)
    places = defaultdict(set)
    for place, other in enumerate(others):
        for path in paths_of(other):
            places[path].add(place)
    return [
        _compare(change, others[place], shared)
        for change in _not_yet_in(theirs, mine, shared)
        for place in sorted(set().union(*(places[path] for path in paths_of(change))))
    ]


def _compare(mine: FileChange, theirs: FileChange, shared: Set[str]) -> Overlap:
    """Of two changes with a path in common. `shared` is the commits that both have."""
    hunks, other_hunks = mine["hunks"], theirs["hunks"]
    reason = _settled_without_lines(mine, theirs)
    if not reason:
        if clashes := list(_clashes(hunks, other_hunks)):
            reason, hunks, other_hunks = "lines", [a for a, _ in clashes], [b for _, b in clashes]
        else:
            reason = "cut" if mine["cut"] or theirs["cut"] else "elsewhere"
    # They parted after such a commit, and a hunk does not tell which side has changed it since.
    if reason not in NO_CONFLICT_FORESEEN and not shared.isdisjoint(mine["changed_in"]):
        reason = "different_bases"
    return Overlap(
        path=mine["path"],
        other_path=theirs["path"],
        level="same_file" if reason in NO_CONFLICT_FORESEEN else "same_lines",
        reason=reason,
        lines=changed_lines(mine, hunks),
        other_lines=changed_lines(theirs, other_hunks),
    )


def changed_lines(change: FileChange, hunks: Iterable[Hunk] = ()) -> list[tuple[int, int]]:
    """An insertion is shown at the line that it follows, and a new file by its own lines."""
    ranges = set()
    for before, removed, added, _ in hunks or change["hunks"]:
        count = removed if change["old_path"] else added
        ranges.add((before + 1, before + count) if count else (max(before, 1), max(before, 1)))
    return sorted(ranges)


def _not_yet_in(builder: Footprint, other: Footprint, shared: Set[str]) -> list[FileChange]:
    """Whoever builds on another's commits has what those changed."""
    has_all = bool(other["commits"]) and other["commits"][0] in builder["commits"]
    return [
        change
        for change in other["files"]
        if change["uncommitted"] or not (has_all or (shared and shared >= {*change["changed_in"]}))
    ]


def _settled_without_lines(mine: FileChange, theirs: FileChange) -> Reason | None:
    both = (mine, theirs)
    kept = [change for change in both if change["mode"]]
    is_same_content = bool(mine["digest"]) and mine["digest"] == theirs["digest"]
    if not kept:
        return "identical"
    if not mine["old_path"] or mine["old_path"] != theirs["old_path"]:
        # Two files. They clash if both end at one path.
        if len(kept) == 1 or mine["path"] != theirs["path"]:
            return "elsewhere"
        if mine["mode"] != theirs["mode"]:
            return "both_added"
        if is_same_content:
            return "identical"
        if not (mine["digest"] and theirs["digest"]):
            return "cut"
        is_empty = any(not change["old_path"] and change["edit"] == "none" for change in both)
        merges = is_empty or mine["edit"] == theirs["edit"] == "union"
        return "elsewhere" if merges else "both_added"
    if len(kept) == 1:
        return "cut" if any(each["cut"] and not each["mode"] for each in both) else "deleted"
    if len({mine["old_path"], mine["path"], theirs["path"]}) == 3:
        return "renamed"
    if mine["mode"][:3] != theirs["mode"][:3]:  # One has become a link, say.
        return "whole_file"
    if is_same_content:
        return "identical"
    edits = {mine["edit"], theirs["edit"]}
    if "whole" in edits and "none" not in edits:
        return "whole_file"
    if mine["base_blob"] != theirs["base_blob"]:
        return "different_bases"
    return "elsewhere" if edits & {"none", "union"} else None


def _clashes(mine: list[Hunk], theirs: list[Hunk]) -> Iterator[tuple[Hunk, Hunk]]:
    """As in git's merge, hunks clash unless a line lies between them or they are the same."""
    ours, others = sorted(mine, reverse=True), sorted(theirs, reverse=True)
    while ours and others:
        one, other = ours[-1], others[-1]
        end, other_end = one[0] + one[1], other[0] + other[1]
        if one[0] <= other_end and other[0] <= end and list(one) != list(other):
            yield one, other
        (ours if end <= other_end else others).pop()
