"""Walks a JSON file one record at a time, knowing the line that each starts on.

The standard decoder parses every record; this only steps through the containers around them.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from . import limits
from .decoding import CHUNK
from .problems import TooLarge, UnreadableFile

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_CUT_OFF = "The file is cut off: its JSON ends in the middle of a value."


class JsonStream:
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._at = 0
        self._ended = False
        self._depth = 0
        self.line = 1

    def peek(self) -> str:
        """The first character of what comes next, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._move_to(space.end() if space else self._at)
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                at_end = error.msg.startswith("Unterminated") or len(self._buffer) - error.pos < 10
                if at_end and self._read_more():
                    continue
                self._move_to(error.pos)
                raise self._fault(error.msg.removesuffix(" at"), at_end) from None
            except (RecursionError, ValueError):
                cause = "This JSON value is nested too deeply, or holds an endless number."
                raise UnreadableFile(cause, self.line) from None
            # A number near the end of the buffer may go on in the next chunk.
            if len(self._buffer) - end > 2 or not self._read_more():
                self._move_to(end)
                return value

    def elements(self) -> Iterator[None]:
        """Stops before each element of an array. The caller reads it."""
        return self._members("[", "]")

    def keys(self) -> Iterator[str]:
        """Gives each key of an object. The caller reads its value."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._fault("Expecting a name in double quotes")
            key = self.value()
            self._expect(":")
            yield key

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        self._depth += 1
        if self._depth > limits.DEPTH:
            raise UnreadableFile("The JSON is nested too deeply.", self.line)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._expect(closing)
        self._depth -= 1

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"Expecting '{mark}'")
        self._at += 1

    def _fault(self, message: str, at_end: bool = False) -> UnreadableFile:
        rest = self._buffer[self._at :].rstrip()
        if not rest or (at_end and (message.startswith("Unterm") or rest[-1] not in "]}")):
            return UnreadableFile(_CUT_OFF, self.line)
        return UnreadableFile(f"This is not valid JSON. {message}.", self.line)

    def _move_to(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        if self._ended:
            return False
        unread = self._buffer[self._at :]
        more = self._text.read(min(max(CHUNK, len(unread)), 4 * CHUNK))
        if not more:
            self._ended = True
            return False
        self._buffer, self._at = unread + more, 0
        if len(unread) > CHUNK:
            check_size(unread, self.line)
        return True


def check_size(text: str, line: int) -> None:
    if len(text) > limits.RECORD_CHARS or sum(map(text.count, ",[{")) > limits.RECORD_PARTS:
        raise TooLarge("This one record is too large to read.", line)


def text_of(value: object) -> str:
    """A JSON scalar as text. Null, lists and objects give ""."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, int | float) else ""


def list_of(value: object) -> list[Any]:
    """A list as it is, GraphQL's {"nodes": […]} unwrapped, and a lone value as a list of one."""
    if isinstance(value, dict) and "nodes" in value:
        value = value["nodes"]
    return value if isinstance(value, list) else [value] if value else []


def dig(value: object, *path: str) -> Any:
    """The value at a path of keys, or None if anything on the way is not an object."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
