"""An overlap in words, alike in messages, the command and the pages."""

from collections.abc import Sequence

RANGES_NAMED = 5
WHY = {
    "lines": "both changed these lines",
    "both_added": "both added this file",
    "deleted": "one deleted it, and the other changed it",
    "renamed": "each gave it another name",
    "whole_file": "both changed it, and git cannot merge it by line",
    "elsewhere": "both changed it, in different places",
    "identical": "both made the same change",
    "different_bases": "both changed it, from different versions",
    "cut": "both changed it, too much to compare",
    "reserved_by_you": "you have reserved it",
    "reserved_by_other": "the other has reserved it",
}


def lines_in_words(ranges: Sequence[Sequence[int]]) -> str:
    named = [f"{first}-{last}" if last > first else f"{first}" for first, last in ranges]
    if not named:
        return ""
    is_one = len(named) == 1 and "-" not in named[0]
    more = f" and {len(named) - RANGES_NAMED} more" if len(named) > RANGES_NAMED else ""
    return f"{'line' if is_one else 'lines'} {', '.join(named[:RANGES_NAMED])}{more}"
