"""Celery's beat times its jobs by the wall clock, and would sit out all that it is set back."""

from datetime import datetime
from typing import Any

from celery import beat


class Scheduler(beat.Scheduler):
    _last_tick_at: datetime | None = None

    def tick(self, *arguments: Any, **options: Any) -> float:
        now = self.app.now()
        if self._last_tick_at and now < self._last_tick_at:
            for entry in self.schedule.values():
                entry.last_run_at = min(entry.last_run_at, now)
            self.populate_heap()
        self._last_tick_at = now
        return super().tick(*arguments, **options)
