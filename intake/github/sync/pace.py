"""GitHub's limits: so many requests an hour, so many points a minute, a pause between writes."""

import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone
from gidgethub.sansio import RateLimit

from intake.github.sync.trouble import Limited

POINTS_A_MINUTE = 800  # of 900
POINTS_OF_A_WRITE = 5
WRITE_PAUSE_SECONDS = 1.0
LONGEST_SLEEP_SECONDS = 5.0
SHARE_LEFT_FOR_OTHERS = 50
"""One part in so many of the hour's limit stays for the other tools of the token's user."""
LONGEST_WAIT = timedelta(hours=1, minutes=1)


class Pace:
    def __init__(self) -> None:
        self.limit: RateLimit | None = None
        self._spent: deque[float] = deque(maxlen=POINTS_A_MINUTE)
        # The last run may have written a moment ago.
        self._wrote_at = time.monotonic()

    def rest(self, *, to_write: bool) -> bool:
        """Sleep a little. False if the request must wait longer still."""
        limit = self.limit
        is_spent = limit is not None and limit.remaining <= limit.limit // SHARE_LEFT_FOR_OTHERS
        if limit is not None and is_spent and limit.reset_datetime > timezone.now():
            raise Limited(_within_reason(limit.reset_datetime))
        points = POINTS_OF_A_WRITE if to_write else 1
        due = self._wrote_at + WRITE_PAUSE_SECONDS if to_write else 0
        if (too_many := len(self._spent) + points - POINTS_A_MINUTE) > 0:
            due = max(due, self._spent[too_many - 1] + 60)
        wait = due - time.monotonic()
        time.sleep(min(max(wait, 0), LONGEST_SLEEP_SECONDS))
        return wait <= LONGEST_SLEEP_SECONDS

    def note(self, headers: Mapping[str, str], *, wrote: bool) -> None:
        now = time.monotonic()
        self._spent.extend([now] * (POINTS_OF_A_WRITE if wrote else 1))
        self._wrote_at = now if wrote else self._wrote_at
        with suppress(ValueError, OverflowError, OSError):
            limit = RateLimit.from_http(headers)
            self.limit = self.limit if limit is None else limit

    def refusal(self, status: int, headers: Mapping[str, str], message: str) -> Limited | None:
        """For a 403 or a 429. None if it is not about a limit."""
        seconds = headers.get("retry-after", "")
        if seconds.isascii() and seconds.isdigit() and len(seconds) < 10:
            return Limited(_within_reason(timezone.now() + timedelta(seconds=int(seconds))))
        if headers.get("x-ratelimit-remaining") == "0" and self.limit is not None:
            resets_at = self.limit.reset_datetime
            return Limited(_within_reason(resets_at) if resets_at > timezone.now() else None)
        return Limited(None) if status == 429 or "rate limit" in message.lower() else None


def _within_reason(until: datetime) -> datetime:
    return min(until, timezone.now() + LONGEST_WAIT)
