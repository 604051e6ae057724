"""Adding to a log, and reading it.

Appends take no lock. Two tries of one append may both be stored, and reading skips the overlap.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dibs.log_limits import HEAD, LONGEST_APPEND, TAIL
from holds.models import Hold
from holds.output.models import Chunk
from operations import sql

# Every running attempt appends every few seconds, so these are as plain as a heartbeat.
SIZE = "SELECT coalesce(max(stop), 0) FROM output_chunk WHERE hold_id = %(hold)s"
ADD = """
    INSERT INTO output_chunk (hold_id, start, stop, text)
    VALUES (%(hold)s, %(start)s, %(stop)s, %(text)s) ON CONFLICT DO NOTHING
"""
DROP_MIDDLE = f"""
    DELETE FROM output_chunk
    WHERE hold_id = %(hold)s AND start >= {HEAD} AND stop > {HEAD} AND stop <= %(stop)s - {TAIL}
"""


class Stretch(NamedTuple):
    left_out: int
    """How many characters are missing before the text."""
    text: str
    stop: int

    @property
    def gap(self) -> str:
        return f"\n[… {self.left_out:,} characters left out …]\n" if self.left_out else ""


def append(attempt: Hold, offset: int, text: str) -> int:
    """Stores what lies beyond the log's end, and returns the new end. A gap counts as left out."""
    size, end = size_of(attempt), offset + len(text)
    for start in range(max(size, offset), end, LONGEST_APPEND):
        piece = text[start - offset :][:LONGEST_APPEND]
        size = start + len(piece)
        sql.execute(ADD, hold=attempt.pk, start=start, stop=size, text=piece)
    if size > HEAD + TAIL:
        sql.execute(DROP_MIDDLE, hold=attempt.pk, stop=size)
    return size


def size_of(attempt: Hold) -> int:
    ((size,),) = sql.fetch(SIZE, hold=attempt.pk)
    return size


def stretches(attempt: Hold, offset: int) -> Iterator[Stretch]:
    chunks = Chunk.objects.filter(hold=attempt, stop__gt=offset).order_by("stop")
    for start, stop, text in chunks.values_list("start", "stop", "text"):
        yield Stretch(max(start - offset, 0), text[max(offset - start, 0) :], stop)
        offset = stop
