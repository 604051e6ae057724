"""A footprint as it is sent and stored: plain JSON. docs/footprints.md explains each field."""

import re
from typing import Literal, TypedDict

MOST_FILES = 1_000
MOST_HUNKS_IN_A_FILE = 500
MOST_HUNKS = 10_000
MOST_BYTES_SENT = 900_000
MOST_COMMITS = 100
MOST_PATH_BYTES = 1_000
MOST_PATH_DEPTH = 50
MOST_FILE_BYTES = 8 * 2**20
MOST_BYTES_READ = 64 * 2**20
COMMIT_DIGITS = 8
DIGEST_DIGITS = 4
"""Enough to tell two edits apart, and too few to single out one text among many guesses."""

UNSAFE_IN_A_PATH = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Hunk = tuple[int, int, int, str]
"""The base's lines before it, lines removed, lines added, and a digest of those added."""
Edit = Literal["lines", "union", "whole", "none"]
"""How git merges the content: by line, by keeping both sides' lines, or not at all."""


class FileChange(TypedDict):
    path: str
    old_path: str
    """Its path in the base. Empty for a new file, as `base_blob` is."""
    base_blob: str
    mode: str
    """Git's. Empty for a deleted file."""
    edit: Edit
    digest: str
    """Of the whole new content. Empty if that was not read."""
    hunks: list[Hunk]
    cut: bool
    """Some or all of its hunks are missing. If it is deleted, it may only have moved."""
    changed_in: list[str]
    """Those of `commits` that changed it, by their first digits."""
    uncommitted: bool


class Footprint(TypedDict):
    repository: list[str]
    """Two clones of one repository have at least one of these names in common."""
    base: str
    base_is_guessed: bool
    commits: list[str]
    """Those since the base, the newest first."""
    files: list[FileChange]
    files_left_out: int
    cut: bool


def path_as_text(path: bytes) -> str:
    """One line of valid Unicode, and never the same for two paths."""
    return UNSAFE_IN_A_PATH.sub(_escaped, path.decode(errors="surrogateescape"))


def is_short_enough(path: str) -> bool:
    """For a database's index, and to be matched against any glob quickly."""
    return len(path.encode()) <= MOST_PATH_BYTES and path.count("/") < MOST_PATH_DEPTH


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in found[0].encode(errors="surrogateescape"))
