"""Edits JSON settings in place, so that the owner's comments, order and spacing all survive."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Path = Sequence[str | int]

STRING = r'"(?:[^"\\\n]|\\.)*"'
BLANK = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
SCALAR = re.compile(rf"{STRING}|[\w.+-]+")
CLOSERS = {"{": "}", "[": "]"}


@dataclass
class Node:
    """A value and where it stands. For a member of an object, `start` is where its key does."""

    start: int
    value_start: int
    end: int = 0
    value: Any = None
    comma: int | None = None
    children: dict[str | int, "Node"] = field(default_factory=dict)


class Document:
    def __init__(self, text: str) -> None:
        """Raises `json.JSONDecodeError` for what is not JSON, comments and last commas aside."""
        self._load(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent = indented[1] if indented else "  "

    def get(self, path: Path) -> Any:
        node = self._find(path)
        return node.value if node else None

    def is_blank(self, path: Path) -> bool:
        """Whether an object or a list has nothing in it, not even a comment."""
        node = self._find(path)
        return node is not None and not self.text[node.value_start + 1 : node.end - 1].strip()

    def set(self, path: Path, value: Any) -> None:
        """Set a member, or append to a list by naming its next index. Parents are created."""
        if node := self._find(path):
            if node.value != value:
                text = self._written(value, self._margin(node.start))
                self._splice(node.value_start, node.end, text)
            return
        *above, key = path
        if (parent := self._find(above)) is None:
            self.set(above, [value] if isinstance(key, int) else {key: value})
            return
        outer = self._margin(parent.value_start)
        margin = outer + self._indent
        label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        item = self._newline + margin + label + self._written(value, margin)
        last = max(parent.children.values(), key=lambda child: child.start, default=None)
        # After any comment that follows the last item, but before the blank ahead of the closer.
        place = len(self.text[: parent.end - 1].rstrip())
        if last is None and "\n" not in self.text[place : parent.end]:
            item += self._newline + outer
        if last is None or last.comma is not None:
            self._splice(place, place, item + ("," if last else ""))
        else:
            self._splice(last.end, place, "," + self.text[last.end : place] + item)

    def remove(self, path: Path) -> None:
        node, parent = self._find(path), self._find(path[:-1])
        if node is None or parent is None:
            return
        text = self.text
        start = len(text[: node.start].rstrip())
        rest = text[node.end :] if node.comma is None else text[node.end : node.comma]
        rest += "" if node.comma is None else text[node.comma + 1 :]
        head = text[:start]
        in_comment = "//" in re.sub(STRING, "", head.rpartition("\n")[2])
        if in_comment and not rest.lstrip(" \t").startswith(("\r", "\n")):
            head += self._newline  # Or what follows would become part of that comment.
        earlier = [child.comma for child in parent.children.values() if child.start < node.start]
        if node.comma is None and earlier:
            comma = max(filter(None, earlier))
            head = head[:comma] + head[comma + 1 :]
        if head.endswith(("{", "[")) and rest.lstrip().startswith(("}", "]")):
            rest = rest.lstrip()
        self._load(head + rest)

    def _find(self, path: Path) -> Node | None:
        node: Node | None = self._root
        for key in path:
            node = node.children.get(key) if node else None
        return node

    def _margin(self, position: int) -> str:
        line = self.text[:position].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _written(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + margin)

    def _splice(self, start: int, end: int, text: str) -> None:
        self._load(self.text[:start] + text + self.text[end:])

    def _load(self, text: str) -> None:
        self.text = text
        start = self._skip(1 if text.startswith("\ufeff") else 0)
        self._root = self._parse(start, start)
        if (end := self._skip(self._root.end)) < len(text):
            raise json.JSONDecodeError("Extra data", text, end)

    def _skip(self, position: int) -> int:
        blank = BLANK.match(self.text, position)
        return blank.end() if blank else position

    def _parse(self, start: int, position: int) -> Node:
        node = Node(start, position)
        closer = CLOSERS.get(self.text[position : position + 1])
        if closer is None:
            node.value, node.end = self._scalar(position)
            return node
        position = self._skip(position + 1)
        while not self.text.startswith(closer, position):
            key, value_start = len(node.children), position
            if closer == "}":
                key, after_key = self._scalar(position)
                value_start = self._skip(self._past(":", after_key))
            child = node.children[key] = self._parse(position, value_start)
            position = self._skip(child.end)
            if not self.text.startswith(closer, position):
                child.comma = position
                position = self._skip(self._past(",", position))
        values = {key: child.value for key, child in node.children.items()}
        node.value, node.end = values if closer == "}" else list(values.values()), position + 1
        return node

    def _scalar(self, position: int) -> tuple[Any, int]:
        token = SCALAR.match(self.text, position)
        try:
            return json.loads(token[0] if token else ""), token.end() if token else position
        except ValueError:
            raise json.JSONDecodeError("Expecting a value", self.text, position) from None

    def _past(self, mark: str, position: int) -> int:
        position = self._skip(position)
        if not self.text.startswith(mark, position):
            raise json.JSONDecodeError(f"Expecting '{mark}'", self.text, position)
        return position + 1
