"""Values of parsed JSON, whatever type the file gave them."""

import json
from types import UnionType
from typing import Any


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


def list_in(cell: str, of: type | UnionType) -> list[Any] | None:
    """The JSON list that a cell holds. None if it holds none, or one with other items."""
    try:
        listed = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    return listed if isinstance(listed, list) and all(isinstance(i, of) for i in listed) else None


def dig(value: object, *path: str) -> Any:
    """The value at a path of keys, or None if anything on the way is not an object."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count_of(value: object) -> int | None:
    """A whole number that a column can hold, or None."""
    try:
        number = float(text_of(value))
    except ValueError:
        return None
    return round(number) if 0 <= number < 2**31 - 1 else None
