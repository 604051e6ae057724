"""Costs and tokens in words, alike on the pages and in a terminal."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

UNKNOWN = "unknown"
CENT = Decimal("0.01")
UNITS = ((10**9, "B"), (10**6, "M"), (10**3, "k"))


def dollars(amount: Decimal | float | None, unknown_parts: int = 0) -> str:
    if amount is None:
        return UNKNOWN
    # Less than a cent must not look like nothing.
    exact = Decimal(str(amount))
    figure = f"{Decimal(f'{exact:.2g}'):f}" if 0 < exact < CENT else f"{exact:,.2f}"
    return _at_least(f"${figure}", unknown_parts)


def in_short(count: float | None, unknown_parts: int = 0) -> str:
    """Such as 1.2M."""
    if count is None:
        return UNKNOWN
    size, unit = next((each for each in UNITS if count >= each[0]), (1, ""))
    return _at_least(f"{count / size:,.1f}".removesuffix(".0") + unit, unknown_parts)


def cost_of(row: Mapping[str, Any]) -> str:
    """Of a row of `get_costs`."""
    return dollars(row["cost_usd"], row.get("attempts_without_cost", 0))


def tokens_of(row: Mapping[str, Any]) -> str:
    if row["tokens"] is None:
        return UNKNOWN
    return _at_least(f"{row['tokens']:,}", row.get("attempts_without_tokens", 0))


def spent(row: Mapping[str, Any]) -> str:
    """In dollars, or else in tokens, which is all that some clients count."""
    if row["cost_usd"] is None and row["tokens"] is not None:
        return f"{in_short(row['tokens'], row['attempts_without_tokens'])} tokens"
    return cost_of(row)


def _at_least(figure: str, unknown_parts: int) -> str:
    return f"at least {figure}" if unknown_parts else figure
