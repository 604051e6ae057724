"""The records of a JSON export, however they are packed: an array, several arrays back to back,
pages of search results, a GraphQL reply, or one record a line."""

import json
from collections.abc import Generator, Iterator
from typing import Any

from . import limits
from .decoding import CHUNK, Source
from .json_stream import JsonStream, check_size
from .problems import BadRecord, UnreadableFile

_LISTS = {"items", "issues", "cases", "nodes"}
_ENVELOPES = {"data", "repository", "issues", "search"}

Located = tuple[int, Any]


def json_records(source: Source) -> Iterator[Located]:
    """Each record with its line. A line that is not JSON comes as a `BadRecord`."""
    if _has_a_record_a_line(source):
        yield from _lines(source)
        return
    stream = JsonStream(source.open())
    while stream.peek():
        if stream.peek() not in "[{":
            raise UnreadableFile("There is other text here, outside the JSON.", stream.line)
        yield from _unpack(stream)


def _unpack(stream: JsonStream) -> Iterator[Located]:
    line = stream.line
    if stream.peek() == "{":
        record = yield from _open_envelope(stream)
        if record is not None:
            yield line, record
        return
    for _ in stream.elements():
        if stream.peek() == "[":
            yield from _unpack(stream)
            continue
        line, value = stream.line, stream.value()
        if _is_page(value):
            yield from ((line, item) for item in value["items"])
        else:
            yield line, value


def _open_envelope(stream: JsonStream) -> Generator[Located, None, dict[str, Any] | None]:
    """Yields the records inside an object, or returns the object if it is a record itself."""
    record: dict[str, Any] = {}
    is_envelope = False
    for key in stream.keys():  # noqa: SIM118
        if key in _LISTS and stream.peek() == "[":
            yield from _unpack(stream)
            is_envelope = True
            continue
        if key in _ENVELOPES and stream.peek() == "{":
            value = yield from _open_envelope(stream)
            is_envelope = is_envelope or value is None
        else:
            value = stream.value()
        if len(record) < 200:
            record[key] = value
    return None if is_envelope else record


def _is_page(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("items"), list) and "title" not in value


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
        check_size(line, number)
        if not line.strip():
            continue
        try:
            yield number, json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError):
            if not line.endswith("\n"):
                cause = "The file is cut off: its last line is not a whole record."
                raise UnreadableFile(cause, number) from None
            yield number, BadRecord("it is not valid JSON")
