"""An attempt's output on its way to the server, in bounded memory."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass

from dibs.log_limits import HEAD, LONGEST_APPEND, TAIL
from dibs.runner.scrubbing import Gap, Scrubber

PIECE_CHARACTERS = 8192
# Two streams that take turns, a character at a time, make pieces that cost more than their text.
MOST_PIECES = 10_000


@dataclass
class Piece:
    writer: threading.Thread
    text: str


class LogBuffer:
    """Keeps the head of the output, and as much of its tail as has not been taken.

    Any thread may write, and each is a stream of its own, so that one stream's chunk cannot split
    another's secret. One thread takes. Scrubbing is left to it: that is slow, and would slow a
    command that prints more than is ever sent.
    """

    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = secrets
        self._lock = threading.Lock()
        self._head: deque[Piece] = deque()
        self._room_in_head = HEAD
        self._tail: deque[Piece] = deque()
        self._tail_size = 0
        self._gaps: defaultdict[threading.Thread, Gap] = defaultdict(Gap)
        """What each stream lost between the head and the tail."""
        self._untaken: Counter[threading.Thread] = Counter()
        """Each stream's characters in the head, the gap and the tail."""
        self._scrubbers: dict[threading.Thread, Scrubber] = {}
        self._offset = 0
        self._ready: deque[tuple[int, str]] = deque()

    def write(self, text: str) -> None:
        writer = threading.current_thread()
        with self._lock:
            self._untaken[writer] += len(text)
            for start in range(0, len(text), PIECE_CHARACTERS):
                self._add(Piece(writer, text[start : start + PIECE_CHARACTERS]))

    @property
    def is_behind(self) -> bool:
        """Whether there was more than the last `take` could give."""
        return bool(self._ready)

    def take(self, *, final: bool = False) -> tuple[int, str]:
        """The next offset and text to send. There is no text when nothing is ready."""
        offset, text = self._offset, ""
        while self._ready or self._scrub_more(final):
            at, more = self._ready[0]
            if not text:
                offset = at
            elif at != offset + len(text) or len(text) + len(more) > LONGEST_APPEND:
                break
            text += self._ready.popleft()[1]
        return offset, text

    def _add(self, piece: Piece) -> None:
        if self._room_in_head > 0 and len(self._head) < MOST_PIECES:
            pieces = self._head
            self._room_in_head -= len(piece.text)
        else:
            pieces, self._room_in_head = self._tail, 0
            self._tail_size += len(piece.text)
        if pieces and pieces[-1].writer is piece.writer and len(pieces[-1].text) < PIECE_CHARACTERS:
            pieces[-1].text += piece.text
        else:
            pieces.append(piece)
        while self._tail_size > TAIL or len(self._tail) > MOST_PIECES:
            oldest = self._tail.popleft()
            self._tail_size -= len(oldest.text)
            self._gaps[oldest.writer].widen(oldest.text)

    def _scrub_more(self, final: bool) -> bool:
        """Whether something became ready."""
        while not self._ready:
            for writer in list(self._scrubbers):
                # In this order: a writer that is alive may yet add to what is untaken.
                if (final or not writer.is_alive()) and not self._untaken[writer]:
                    self._make_ready(self._scrubbers.pop(writer).feed("", final=True))
            if not self._scrub_next():
                break
        return bool(self._ready)

    def _scrub_next(self) -> bool:
        """Whether there was a piece, or a gap."""
        with self._lock:
            had_gaps = bool(self._gaps)
            while self._gaps and not self._head:
                writer, gap = self._gaps.popitem()
                self._untaken[writer] -= gap.length
                self._offset += self._scrubber_of(writer).skip(gap)
            if self._head:
                piece = self._head.popleft()
            elif self._tail:
                piece = self._tail.popleft()
                self._tail_size -= len(piece.text)
            else:
                return had_gaps
            self._untaken[piece.writer] -= len(piece.text)
        self._make_ready(self._scrubber_of(piece.writer).feed(piece.text))
        return True

    def _scrubber_of(self, writer: threading.Thread) -> Scrubber:
        if writer not in self._scrubbers:
            self._scrubbers[writer] = Scrubber(self._secrets)
        return self._scrubbers[writer]

    def _make_ready(self, text: str) -> None:
        if text:
            self._ready.append((self._offset, text))
            self._offset += len(text)
