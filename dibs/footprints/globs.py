"""The globs with which paths are reserved. No pattern makes matching exponential.

`fnmatch` never backtracks, but its `*` crosses folders. So it is given one name at a time.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product, takewhile
from math import prod

from dibs.footprints.shape import UNSAFE_IN_A_PATH

MOST_GLOB_CHARACTERS = 200
MOST_ALTERNATIVES = 16
BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
WILD = re.compile(r"[*?[]")
ANY_FOLDERS = "**"


def check_glob(glob: str) -> None:
    """Raises ValueError, with words for the user, unless `matches` can take it."""
    _alternatives(glob)


def matches(glob: str, path: str) -> bool:
    """Whether the glob names this path, or a folder that it is in."""
    possible = (parts for text, parts in _with_sure_text(glob) if text in path)
    return any(_leads_to(parts, path.split("/")) for parts in possible)


def count_patterns(glob: str) -> int:
    """How many its braces stand for."""
    return len(_alternatives(glob))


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
def _alternatives(glob: str) -> list[list[str]]:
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
def _with_sure_text(glob: str) -> list[tuple[str, list[str]]]:
    """Each alternative, after text that a path must have to match it. Most fail on that alone."""

    def sure_text(parts: list[str]) -> str:
        plain = (text for part in parts for text in WILD.split(part.partition("[")[0]))
        return max(plain, key=len, default="")

    return [(sure_text(parts), parts) for parts in _alternatives(glob)]


def _parts(glob: str) -> list[str]:
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    is_at_any_depth = "*" in glob and "/" not in glob
    return [ANY_FOLDERS, *parts] if is_at_any_depth else parts


def _leads_to(parts: list[str], names: list[str]) -> bool:
    """Of the depths that the parts so far can reach, only the first matters to a `**`."""
    depths: Iterator[int] = iter([0])
    for part in parts:
        if part != ANY_FOLDERS:
            depths = _past(part, names, depths)
        elif (first := next(depths, None)) is not None:
            depths = iter(range(first, len(names) + 1))
        else:
            return False
    return next(depths, None) is not None


def _past(part: str, names: list[str], depths: Iterator[int]) -> Iterator[int]:
    return (at + 1 for at in depths if at < len(names) and _fits(part, names[at]))


def _fits(part: str, name: str) -> bool:
    return name == part or fnmatchcase(name, part)  # Web frameworks have folders named `[id]`.
