"""Lengths and points of time as people type them."""

import re
from datetime import UTC, datetime, timedelta

SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration(text: str) -> float:
    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd]?)", str(text))):
        raise ValueError("Give seconds, or a length such as 90s, 30m, 2h or 7d.")
    return float(match[1]) * SECONDS[match[2]]


def time_ahead(text: str) -> str:
    return _moment(text, 1)


def time_ago(text: str) -> str:
    return _moment(text, -1)


def _moment(text: str, direction: int) -> str:
    """A date or time, local unless it says otherwise, or a length counted from now."""
    try:
        if text.endswith(tuple("smhd")):
            return (datetime.now(UTC) + timedelta(seconds=direction * duration(text))).isoformat()
        return datetime.fromisoformat(text).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        message = "Give a length such as 12h or 7d, or a time such as 2030-01-31T09:00."
        raise ValueError(message) from None
