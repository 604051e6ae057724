"""The globs with which paths are reserved.

Each becomes a regular expression whose groups are atomic, so that a match takes at most the
path's length times that of the pattern from its first star. `fnmatch`'s `*` would cross folders.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product, takewhile
from math import prod

from dibs.footprints.shape import UNSAFE_IN_A_PATH

MOST_GLOB_CHARACTERS = 200
MOST_ALTERNATIVES = 16
BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
WILD = re.compile(r"[*?[]")
ANY_FOLDERS = "**"
ONE_CHARACTER_OR_STAR = re.compile(r"\[!?+\]?+[^]]*+\]|.")
RANGE = re.compile(r"(.)(?:-(.))?")

Parts = tuple[str, ...]


def check_glob(glob: str) -> None:
    """Raises ValueError, with words for the user, unless `matches` can take it."""
    _alternatives(glob)


def matches(glob: str, path: str) -> bool:
    """Whether the glob names this path, or a folder that it is in."""
    possible = (parts for text, parts in _with_sure_text(glob) if text in path)
    return any(_compiled(parts).match(f"{path}/") for parts in possible)


def count_patterns(glob: str) -> int:
    """How many its braces stand for."""
    return len(_alternatives(glob))


def count_searching_characters(glob: str) -> int:
    """Those of its patterns from their first star on. They may be tried all along a path."""
    patterns = map("/".join, _alternatives(glob))
    return sum(len(pattern) - pattern.index("*") for pattern in patterns if "*" in pattern)


def fixed_start(glob: str) -> str:
    """The path at or under which all lies that the glob names. Empty for the top."""
    levels = map(set, zip(*_alternatives(glob), strict=False))
    fixed = takewhile(lambda names: len(names) == 1 and not WILD.search(*names), levels)
    return "/".join(names.pop() for names in fixed)


def starts_of(path: str) -> list[str]:
    """The `fixed_start` of any glob that matches this path, or that is this text, is among them."""
    names = [name for name in path.split("/") if name not in ("", ".")]
    return ["/".join(names[:count]) for count in range(len(names) + 1)]


@lru_cache(maxsize=4096)
def _alternatives(glob: str) -> list[Parts]:
    if not 0 < len(glob.strip()) <= len(glob) <= MOST_GLOB_CHARACTERS:
        raise ValueError(f"A glob has 1 to {MOST_GLOB_CHARACTERS} characters.")
    if UNSAFE_IN_A_PATH.search(glob):
        raise ValueError("A glob has no control characters, and / rather than \\ between folders.")
    if ".." in glob.split("/"):
        raise ValueError("A glob starts at the top of the repository, and cannot contain `..`.")
    pieces = BRACES.split(glob)
    choices = [piece.split(",") if place % 2 else [piece] for place, piece in enumerate(pieces)]
    if prod(map(len, choices)) > MOST_ALTERNATIVES:
        raise ValueError(f"A glob's braces may stand for at most {MOST_ALTERNATIVES} patterns.")
    return [_parts("".join(chosen)) for chosen in product(*choices)]


@lru_cache(maxsize=4096)
def _with_sure_text(glob: str) -> list[tuple[str, Parts]]:
    """Each alternative, after text that a path must have to match it. Most fail on that alone."""

    def sure_text(parts: Parts) -> str:
        plain = (text for part in parts for text in WILD.split(part.partition("[")[0]))
        return max(plain, key=len, default="")

    return [(sure_text(parts), parts) for parts in _alternatives(glob)]


def _parts(glob: str) -> Parts:
    parts = tuple(part for part in glob.split("/") if part not in ("", "."))
    is_at_any_depth = "*" in glob and "/" not in glob
    return (ANY_FOLDERS, *parts) if is_at_any_depth else parts


@lru_cache(maxsize=4096)
def _compiled(parts: Parts) -> re.Pattern[str]:
    """What follows a `**` need only be found at its first place."""
    first, *later = _runs(parts, ANY_FOLDERS, _name)
    return re.compile(first + "".join(f"(?>(?:[^/]*+/)*?{run})" for run in later))


def _name(part: str) -> str:
    first, *later = _runs([*ONE_CHARACTER_OR_STAR.findall(part), "/"], "*", _character)
    as_glob = first + "".join(f"(?>[^/]*?{run})" for run in later)
    return f"(?>{as_glob}|{re.escape(part)}/)"  # Web frameworks have folders named `[id]`.


def _character(wanted: str) -> str:
    if len(wanted) == 1:
        return "[^/]" if wanted == "?" else re.escape(wanted)
    ranges = ((low, high or low) for low, high in RANGE.findall(wanted[1:-1].removeprefix("!")))
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges if low <= high)
    return f"[^/{members}]" if wanted.startswith("[!") else f"(?!/)[/{members}]"


def _runs(items: Iterable[str], star: str, translate: Callable[[str], str]) -> list[str]:
    """The expressions for what stands before, between and after the stars."""
    runs = [""]
    for item in items:
        if item == star:
            runs.append("")
        else:
            runs[-1] += translate(item)
    return runs
