"""What is known of the HTTP request in hand, for its log lines and its metrics."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Trace:
    id: str
    operation: str = ""
    caller: str = ""
    refusal: str = ""


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def note(**facts: str) -> None:
    """Threads get a copy of the context, and in it the same `Trace`."""
    if trace := current.get():
        vars(trace).update(facts)
