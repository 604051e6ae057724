"""The renames and hunks between two sets of files, found as git's merge would find them."""

import hmac
import io
import re
from collections.abc import Collection, Iterator
from hashlib import sha256

from dibs.footprints.git import Entries, Entry, Git, raw_changes
from dibs.footprints.shape import DIGEST_DIGITS, MOST_HUNKS_IN_A_FILE, Hunk

# With no context at all git first trims the files' common end, and may then match other lines.
AS_IN_A_MERGE = ("--find-renames", "-l2000", "--histogram", "--no-indent-heuristic", "--unified=1")
BLOBS = re.compile(rb"^index (\w+)\.\.(\w+)", re.MULTILINE)
HUNK_START = re.compile(rb"@@ -(\d+)(,0)?")


class Diff:
    def __init__(self, scratch: Git, old: Entries, new: Entries) -> None:
        trees = _commit(b"old", old) + _commit(b"new", new)
        scratch("fast-import", "--quiet", given=trees)
        options = ("-r", "--raw", "-z", "--patch", "--full-index", *AS_IN_A_MERGE)
        listing, _, patches = scratch("diff-tree", *options, "old", "new", "--").partition(b"\0\0")
        self.changes = list(raw_changes(listing.split(b"\0"))) if listing else []
        self._patches = {
            (_blob(found[1]), _blob(found[2])): patch
            for patch in patches.split(b"\ndiff --git ")
            if (found := BLOBS.search(patch))
        }
        edited = {old.blob for _, old, _, new in self.changes if old and new and is_file(old)}
        self._keys = dict(_secrets_of(scratch, edited))

    def hunks(self, old: Entry | None, new: Entry) -> list[Hunk] | None:
        """None for a binary file. At most one more than a footprint holds."""
        base = old.blob if old else ""
        header, *rest = self._patches[base, new.blob].split(b"\n@@", 1)
        if not rest:
            return None if b"\nBinary files " in header else []
        hunks = []
        for before, removed, added in _runs(b"@@" + rest[0]):
            # A key that only those who have the file know: nobody else can try guesses at a line.
            digest = hmac.new(self._keys.get(base, b""), b"\n".join(added), sha256).hexdigest()
            count = sum(line.startswith(b"+") for line in added)
            hunks.append((before, removed, count, digest[:DIGEST_DIGITS] if old else ""))
            if len(hunks) > MOST_HUNKS_IN_A_FILE:
                break
        return hunks


def is_file(entry: Entry) -> bool:
    """As against a symbolic link or a submodule."""
    return entry.mode.startswith("100")


def sizes_of(git: Git, blobs: Collection[str]) -> dict[str, int]:
    """A partial clone lacks some."""
    listed = git("cat-file", "--batch-check", given="".join(f"{b}\n" for b in blobs).encode())
    rows = (line.split() for line in listed.decode().splitlines())
    return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}


def _commit(branch: bytes, entries: Entries) -> bytes:
    """For `git fast-import`, which writes all the trees into one file."""
    rows = [b"commit refs/heads/" + branch, b"committer <> 0 +0000", b"data 0"]
    for path, (mode, blob) in entries.items():
        quoted = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], path)
        rows.append(b'M %s %s "%s"' % (mode.encode(), blob.encode(), quoted))
    return b"\n".join(rows) + b"\n\n"


def _secrets_of(git: Git, blobs: Collection[str]) -> Iterator[tuple[str, bytes]]:
    given = "".join(f"{blob}\n" for blob in blobs).encode()
    stream = io.BytesIO(git("cat-file", "--batch=%(objectsize)", given=given))
    for blob in blobs:
        yield blob, sha256(stream.read(int(stream.readline()) + 1)).digest()


def _blob(name: bytes) -> str:
    return name.decode() if name.strip(b"0") else ""


def _runs(patch: bytes) -> Iterator[tuple[int, int, list[bytes]]]:
    """Each run of changed lines: how many come before it, how many go, and those that come."""
    at = removed = 0
    added: list[bytes] = []
    for line in [*patch.split(b"\n"), b""]:
        if line.startswith(b"-"):
            removed += 1
        elif line.startswith(b"+"):
            added.append(line)
        elif line.startswith(b"\\"):  # The line before has no newline.
            if added:
                added.append(b"\\")
        else:
            if removed or added:
                yield at, removed, added
            start = HUNK_START.match(line)
            at = int(start[1]) - (not start[2]) if start else at + removed + 1
            removed, added = 0, []
