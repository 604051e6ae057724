"""A due time may be a whole day. Files and the API give that as midnight in UTC."""

from datetime import UTC, date, datetime, time, timedelta

MIDNIGHT = time()
DAY_OVER_EVERYWHERE = timedelta(hours=36)


def day_of(due_at: datetime) -> date | None:
    in_utc = due_at.astimezone(UTC)
    return in_utc.date() if in_utc.time() == MIDNIGHT else None


def overdue_from(due_at: datetime) -> datetime:
    """One moment for every reader and every agent, and never while it is still that day."""
    return due_at + DAY_OVER_EVERYWHERE if day_of(due_at) else due_at


def is_overdue(due_at: datetime | None, now: datetime) -> bool:
    return due_at is not None and now >= overdue_from(due_at)
