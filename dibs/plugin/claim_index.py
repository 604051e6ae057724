"""The claims started on this machine, in the user's home.

Work is often merged from another checkout, after its own worktree has been removed, so an
entry has all that finishing needs.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from dibs import files

if TYPE_CHECKING:
    from dibs.plugin.records import IndexedClaim

KEPT_CLAIMS = 500


def _path() -> str:
    return files.user_folder("claims.json")


def _entries() -> list[IndexedClaim]:
    return files.read_json(_path()).get("claims", [])


def claims_of(identity: str) -> list[IndexedClaim]:
    """One login's claims, the latest first."""
    return [entry for entry in _entries() if entry["identity"] == identity]


def find(identity: str, claim_id: object) -> IndexedClaim | None:
    return next((e for e in claims_of(identity) if str(e["claim_id"]) == str(claim_id)), None)


def add(entry: IndexedClaim) -> None:
    with suppress(OSError), files.FileLock(_path() + ".lock"):
        replaced = find(entry["identity"], entry["claim_id"])
        others = [other for other in _entries() if other != replaced]
        files.write_json(_path(), {"claims": [entry, *others][:KEPT_CLAIMS]})
