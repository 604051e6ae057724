"""Costs and tokens in words, alike on the pages and in a terminal."""

from decimal import Decimal

UNKNOWN = "unknown"
CENT = Decimal("0.01")


def dollars(amount: Decimal | float | None, unknown_parts: int = 0) -> str:
    if amount is None:
        return UNKNOWN
    # Less than a cent must not look like nothing.
    exact = Decimal(str(amount))
    figure = f"{Decimal(f'{exact:.2g}'):f}" if 0 < exact < CENT else f"{exact:,.2f}"
    return _at_least(f"${figure}", unknown_parts)


def tokens(count: int | None, unknown_parts: int = 0) -> str:
    return UNKNOWN if count is None else _at_least(f"{count:,}", unknown_parts)


def _at_least(figure: str, unknown_parts: int) -> str:
    return f"at least {figure}" if unknown_parts else figure
