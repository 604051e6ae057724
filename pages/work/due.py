"""Due times on pages. A whole day is the same for every reader, and never moved into their zone."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.html import format_html

from pages.frame.forms import Moment
from pages.templatetags.text import when
from tracker.due import MIDNIGHT, day_of


def due(due_at: datetime) -> str:
    """4 Mar, or 4 Mar, 09:00."""
    if (day := day_of(due_at)) is None:
        return when(due_at)
    year = "" if day.year == timezone.localdate().year else f" {day.year}"
    return format_html(
        '<time datetime="{}">{}</time>', day.isoformat(), f"{day.day} {day:%b}{year}"
    )


class Due(Moment):
    """The reader's own midnight stands for the whole day."""

    def __init__(self) -> None:
        super().__init__(label="Due", help_text="00:00 means the whole day.")

    def prepare_value(self, value: Any) -> Any:
        day = day_of(value) if isinstance(value, datetime) else None
        return f"{day}T00:00" if day else super().prepare_value(value)

    def to_python(self, value: Any) -> datetime | None:
        typed = super().to_python(value)
        if typed is None:
            return None
        if typed.time() == MIDNIGHT:
            return typed.replace(tzinfo=UTC)
        # Five in the afternoon in California is a time, although it is midnight in UTC.
        return typed + timedelta(seconds=1) if day_of(typed) else typed
