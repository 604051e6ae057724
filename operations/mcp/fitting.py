"""Keeps a tool's reply under 8 KB, above which clients cut it off or move it to a file."""

from collections.abc import Callable
from typing import Any

from dibs.tool_results import as_text

Body = dict[str, Any]

# The rest of the 8 KB is for the notices that `dibs mcp` adds.
BUDGET = 7_200
# Steps of (characters kept of each text, items kept of each inner list).
CUTS = [(4000, 50), (2000, 20), (1000, 10), (400, 5), (200, 3), (100, 1)]
ROWS_CUT = (300, 10)
# Of these lists, which run from oldest to newest, the end matters most.
HISTORIES = ("attempts", "updates", "comments")
# A shortened cursor, token or set of arguments would be a wrong one. Messages are bounded,
# and one that is acknowledged never comes again.
KEPT_WHOLE = ("claim_args", "messages", "next_cursor", "resume_token", "session_id", "task_id")


def fits(body: Body) -> bool:
    return len(as_text(body).encode()) <= BUDGET


def shortened(body: Body, advice: str) -> Body:
    """The same reply with its longest texts and lists cut, and `truncated` saying so."""
    for cut in CUTS:
        if fits(short := {**_cut(body, *cut), "truncated": advice}):
            break
    return short


def fewer_rows(body: Body, ask_for: Callable[[int], Body], advice: str) -> Body:
    """A page that fits. It is asked for again, so that its cursor and `has_more` are right."""
    name = next(name for name, value in body.items() if isinstance(value, list))

    def page(of: Body, size: int) -> Body:
        return of | {name: [_cut(row, *ROWS_CUT) for row in of[name][:size]], "truncated": advice}

    size = len(body[name])
    while size > 1 and not fits(page(body, size)):
        size -= 1
    if size < len(body[name]):
        body = ask_for(size)
    return page(body, size)


def _cut(value: Any, characters: int, items: int, name: str = "") -> Any:
    if name in KEPT_WHOLE:
        return value
    if isinstance(value, dict):
        return {key: _cut(inner, characters, items, key) for key, inner in value.items()}
    if isinstance(value, list):
        keep = len(value) if name == "explain" else items  # Its parts must sum to the score.
        kept = value[-keep:] if name in HISTORIES else value[:keep]
        return [_cut(inner, characters, items) for inner in kept]
    if isinstance(value, str) and len(value) > characters + 40:
        # A trace has its cause at either end, depending on the language.
        head, tail = value[: characters * 2 // 3], value[-(characters // 3) :]
        return f"{head}[… {len(value) - len(head) - len(tail)} characters cut …]{tail}"
    return value
