"""Counts of tokens, in the form in which Dibs takes them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dibs.client.types import Usage
from dibs.usage_limits import LONGEST_MODEL_NAME, MAX_COST_USD, MAX_TOKENS


class Tokens(NamedTuple):
    """The three do not overlap."""

    input: int = 0
    cached: int = 0
    output: int = 0


def count(record: Mapping[str, object], name: str) -> int:
    value = record.get(name)
    return value if type(value) is int and 0 < value <= MAX_TOKENS else 0


def cost(record: Mapping[str, object], name: str) -> float | None:
    value = record.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value <= MAX_COST_USD else None


def total(counts: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*counts, strict=True)))


def as_usage(*tallies: Tokens | None, model: str, cost_usd: float | None = None) -> Usage:
    """Each tally is of the whole run but may lag, so the highest counts are the truest.

    It stays within the server's limits, since a report is refused whole for one bad value.
    """
    model = "".join(filter(str.isprintable, model[:LONGEST_MODEL_NAME]))
    usage: Usage = {"model": model} if model else {}
    if known := [tally for tally in tallies if tally is not None]:
        tokens = Tokens(*(min(max(each), MAX_TOKENS) for each in zip(*known, strict=True)))
        usage["input_tokens"], usage["cached_tokens"], usage["output_tokens"] = tokens
    if cost_usd is not None:
        usage["cost_usd"] = cost_usd
    return usage
