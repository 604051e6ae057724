"""When a runner may start another task, given how the last ones ended."""

import math
from collections.abc import Collection

from dibs.runner.settling import Outcome

FAILURES_IN_A_ROW = 3
LONGEST_PAUSE_AFTER_FAILURES = 30 * 60
LONGEST_PAUSE_IN_AN_OUTAGE = 5 * 60
OUTAGE_ROUNDS_THAT_NEED_A_PERSON = 8
PROBE_SECONDS = 60
"""A limit or an outage ends an attempt at once, so one that lasts this long shows it is over."""


class Pause:
    """It doubles with each round. Attempts that ran side by side are one round."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest = first, max(first, longest)
        self.clear()

    def clear(self) -> None:
        self.rounds, self.reason = 0, ""
        self.since = self.until = -math.inf

    def extend(self, reason: str, started_at: float, now: float) -> None:
        self.reason = reason
        if started_at >= self.since:
            self.since = now
            self.until = now + min(self._first * 2 ** min(self.rounds, 32), self._longest)
            self.rounds += 1


class Pace:
    """For the whole runner. Times are those of the monotonic clock."""

    def __init__(self, backoff: float) -> None:
        self.failures = 0
        """In a row."""
        self._after_failure = Pause(backoff, LONGEST_PAUSE_AFTER_FAILURES)
        self._outage = Pause(backoff, LONGEST_PAUSE_IN_AN_OUTAGE)

    def note(self, outcome: Outcome, started_at: float, now: float) -> None:
        if outcome.result == "deferred":
            self._outage.extend(outcome.reason, started_at, now)
        elif started_at >= self._outage.since:  # An earlier one says nothing of the outage.
            self._outage.clear()
        if outcome.result == "completed":
            self.failures = 0
            self._after_failure.clear()
        elif outcome.result == "failed":
            self.failures += 1
            self._after_failure.extend(outcome.reason, started_at, now)

    def allows_another(self, running_since: Collection[float], now: float) -> bool:
        if now < self.paused_until or (self.keeps_failing and running_since):
            return False
        probes = [each for each in running_since if each >= self._outage.since]
        return not (self._outage.rounds and probes and now - min(probes) < PROBE_SECONDS)

    def is_in_outage(self, now: float) -> bool:
        return now < self._outage.until

    @property
    def paused_until(self) -> float:
        return max(self._after_failure.until, self._outage.until)

    @property
    def keeps_failing(self) -> bool:
        return self.failures >= FAILURES_IN_A_ROW

    @property
    def needs_a_person(self) -> bool:
        return self.keeps_failing or self._outage.rounds >= OUTAGE_ROUNDS_THAT_NEED_A_PERSON

    @property
    def reason(self) -> str:
        """Why it pauses, or last did."""
        if self._outage.rounds:
            return self._outage.reason
        how_many = f"{self.failures} failures in a row" if self.failures > 1 else "A task failed"
        return f"{how_many}. {self._after_failure.reason}" if self.failures else ""
