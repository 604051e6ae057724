"""The records of a JSON file, each with its line, however they are packed: an array, several
arrays back to back, pages of search results, a GraphQL reply, or one record a line."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

import ijson

from . import limits
from .decoding import CHUNK, Source
from .problems import BadRecord, TooLarge, UnreadableFile

Located = tuple[int, Any]
Event = tuple[str, Any]

_EXPORTED = re.compile(r"|(\.(data|repository|issues|search))*\.(items|issues|cases|nodes)")
# JavaScript writes half of an emoji that it has cut, and ijson would join it to the next letter.
_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.I)
_CONTAINERS = ("start_map", "start_array")
_PIECE = 1 << 16


def json_records(source: Source) -> Iterator[Located]:
    """Where each record has a line, one that is not JSON comes as a `BadRecord`."""
    if _has_a_record_a_line(source):
        yield from _lines(source)
        return
    for line, value in JsonLists(source, _EXPORTED):
        is_page = isinstance(value, dict) and "title" not in value
        items = value.get("items") if is_page else None
        yield from ((line, item) for item in (items if isinstance(items, list) else [value]))


class JsonLists:
    """The elements of the lists whose paths, such as ".results.tests", match a pattern.

    A document that has no such list comes whole, while `found_list` is false.
    """

    def __init__(self, source: Source, paths: re.Pattern[str]) -> None:
        self._paths = paths
        self._events = chain.from_iterable(self._parse(source))
        self._line = 1
        self._size = _Size()
        self.found_list = False
        self.rest: Any = None
        """The last document that was read to its end, without those lists."""

    def __iter__(self) -> Iterator[Located]:
        try:
            for event in self._events:
                line, self.found_list, self._size = self._line, False, _Size()
                self.rest = yield from self._search(event, "")
                if not self.found_list:
                    yield line, self.rest
        except RecursionError:
            raise UnreadableFile("The JSON is nested too deeply.", self._line) from None

    def _search(self, event: Event, path: str) -> Generator[Located, None, Any]:
        if event[0] == "start_map":
            members = {}
            for _, key in self._until("end_map"):
                members[key] = yield from self._search(next(self._events), f"{path}.{key}"[:200])
            return members
        if event[0] != "start_array" or not self._paths.fullmatch(path):
            return self._value(*event)
        self.found_list = True
        for element in self._until("end_array"):
            if element[0] == "start_array":
                yield from self._search(element, path)
            else:
                yield self._line, self._value(*element)
                self._size = _Size()
        return None

    def _value(self, kind: str, value: Any) -> Any:
        """This runs for every value of the file, so a member that is a scalar costs no call."""
        events = self._events
        if kind == "start_array":
            return [self._value(*event) for event in self._until("end_array")]
        if kind != "start_map":
            return value
        members = {}
        while (key := next(events)[1]) is not None:
            kind, value = next(events)
            members[key] = self._value(kind, value) if kind in _CONTAINERS else value
        return members

    def _until(self, end: str) -> Iterator[Event]:
        return iter(self._events.__next__, (end, None))

    def _parse(self, source: Source) -> Iterator[list[Event]]:
        """ijson tells no positions, so it is fed a line at a time, and a long one up to a comma."""
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True, use_float=True)
        text, held = source.open(), ""
        try:
            while (more := text.readline(_PIECE)) or held:
                self._size.add(more, self._line)
                piece, held = (held + more).lstrip("\ufeff"), ""
                if len(more) == _PIECE and not more.endswith("\n"):
                    cut = piece.rfind(",") + 1
                    piece, held = piece[:cut], piece[cut:]
                if "\\u" in piece:
                    piece = _ESCAPES.sub(lambda found: found[1] or "\ufffd", piece)
                if piece:
                    parser.send(piece.encode())
                yield events
                events.clear()
                self._line += piece.endswith("\n")
            parser.close()
        except (ijson.JSONError, UnicodeDecodeError) as error:
            reason = str(error).partition("\n")[0].rpartition("error: ")[2].rstrip(".")
            cause = f"This is not valid JSON: {reason}."
            if "EOF" in reason:
                cause = "The file is cut off: its JSON ends in the middle of a value."
            raise UnreadableFile(cause, self._line) from None
        yield events


class _Size:
    """How much has been read of one record."""

    chars = parts = 0

    def add(self, text: str, line: int) -> None:
        self.chars += len(text)
        self.parts += text.count(",") + text.count("[") + text.count("{")
        if self.chars > limits.RECORD_CHARS or self.parts > limits.RECORD_PARTS:
            raise TooLarge("This one record is too large to read.", line)


def _has_a_record_a_line(source: Source) -> bool:
    if source.start.startswith("["):
        return False
    text = source.open()
    for _ in range(10):
        line = text.readline(CHUNK)
        try:
            if line.startswith("{") and "title" in json.loads(line, strict=False):
                return True
        except (ValueError, RecursionError):
            if line.rstrip().endswith("["):
                return False
    return False


def _lines(source: Source) -> Iterator[Located]:
    text, number = source.open(), 0
    while line := text.readline(limits.RECORD_CHARS + 1):
        number += 1
        _Size().add(line, number)
        if not line.strip():
            continue
        try:
            yield number, json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError):
            if not line.endswith("\n"):
                cause = "The file is cut off: its last line is not a whole record."
                raise UnreadableFile(cause, number) from None
            yield number, BadRecord("it is not valid JSON")
