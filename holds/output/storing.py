"""Adding to a log, and reading it.

Appends take no lock. Two tries of one append may both be stored, and reading skips the overlap.
"""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Excerpt:
    text: str
    next_offset: int
    left_out: int


def append(attempt: Hold, offset: int, text: str) -> int:
    """Stores what lies beyond the log's end, and returns the new end. A gap counts as left out."""
    ((size,),) = sql.fetch(SIZE, hold=attempt.pk)
    end = offset + len(text)
    for start in range(max(size, offset), end, LONGEST_APPEND):
        piece = text[start - offset :][:LONGEST_APPEND]
        size = start + len(piece)
        sql.execute(ADD, hold=attempt.pk, start=start, stop=size, text=piece)
    if size > HEAD + TAIL:
        sql.execute(DROP_MIDDLE, hold=attempt.pk, stop=size)
    return size


def read(attempt: Hold, offset: int = 0) -> Excerpt:
    parts, left_out = [], 0
    chunks = Chunk.objects.filter(hold=attempt, stop__gt=offset).order_by("stop")
    for start, stop, text in chunks.values_list("start", "stop", "text"):
        if start > offset:
            parts.append(f"\n[… {start - offset:,} characters left out …]\n")
            left_out += start - offset
        parts.append(text[max(offset - start, 0) :])
        offset = stop
    return Excerpt("".join(parts), offset, left_out)
