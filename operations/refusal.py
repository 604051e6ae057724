"""A refusal: the one way that any operation says no."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

STATUS_BY_CODE = {
    "invalid": 400,
    "unreadable_file": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "held": 409,
    "not_in_pool": 409,
    "lease_expired": 409,
    "lease_lost": 409,
    "lease_withdrawn": 409,
    "work_not_done": 409,
    "too_many_leases": 409,
    "over_budget": 409,
    "claim_lost": 409,
    "claim_ended": 409,
    "stop_requested": 409,
    "takeover_too_early": 409,
    "target_closed": 409,
    "conflict": 409,
    "cursor_expired": 410,
    "too_large": 413,
    "rate_limited": 429,
    "internal": 500,
    "busy": 503,
}


class Refusal(Exception):
    """Raised inside an operation: rolls it back and becomes an RFC 9457 problem reply.

    Agents read `detail` and `next` as instructions, so task text goes only into other fields.
    """

    def __init__(self, code: str, detail: str, **fields: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.status = STATUS_BY_CODE[code]
        self.detail = detail
        self.fields = {name: value for name, value in fields.items() if value is not None}

    def problem(self) -> dict[str, Any]:
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
            **self.fields,
        }


def invalid(field: str, message: str) -> Refusal:
    return invalid_fields({field: [message]})


def invalid_fields(errors: Mapping[str, Any]) -> Refusal:
    by_field = {_printable(name)[:100]: _messages(found) for name, found in errors.items()}
    first = list(by_field.items())[:5]
    detail = " ".join(f"{name}: {messages[0]}" for name, messages in first)
    return Refusal("invalid", detail, errors=by_field)


@contextmanager
def about(field: str) -> Iterator[None]:
    """A refusal from this block, such as `not_found`, names the argument that caused it."""
    try:
        yield
    except Refusal as refusal:
        refusal.fields.setdefault("errors", {field: [refusal.detail]})
        raise


def busy() -> Refusal:
    return Refusal(
        "busy",
        "The database is busy or away.",
        next="Repeat the call in a moment, with the same request_id.",
        retry_after=1,
    )


def _messages(found: Any) -> list[str]:
    if isinstance(found, Mapping):
        return [f"Item {at}: {text}" for at, inner in found.items() for text in _messages(inner)]
    if isinstance(found, list):
        return [text for inner in found for text in _messages(inner)]
    return [_printable(found)[:300]]


def _printable(value: object) -> str:
    """An error may quote bad input, and a lone surrogate in it could not be encoded."""
    return str(value).encode(errors="replace").decode()
