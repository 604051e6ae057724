"""Reading lines of JSON as they are written, by programs that may write anything."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

LONGEST_LINE = 16 * 1024 * 1024
TOO_LONG = b"[A line that was too long to read is left out.]"
CHUNK_BYTES = 64 * 1024

Event = dict[str, Any]


class Lines:
    """Makes whole lines of chunks, in bounded memory. An empty chunk ends the last line."""

    def __init__(self) -> None:
        self._begun = bytearray()

    def ended_by(self, chunk: bytes) -> Iterator[str]:
        if not chunk and self._begun:
            chunk = b"\n"
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._add(end)
            line, self._begun = self._begun, bytearray()
            yield (line if len(line) <= LONGEST_LINE else TOO_LONG).decode(errors="replace")
        self._add(rest)

    def _add(self, part: bytes) -> None:
        if len(self._begun) <= LONGEST_LINE:
            self._begun += part


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0
        self._lines = Lines()

    def new_events(self) -> Iterator[Event]:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._position)
            while chunk := file.read(CHUNK_BYTES):
                self._position += len(chunk)
                yield from filter(None, map(event_in, self._lines.ended_by(chunk)))


def event_in(line: str) -> Event | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) else None
