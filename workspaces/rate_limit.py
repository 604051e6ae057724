"""The limit on requests per key, shared by every process through the key's row.

A process draws a hundredth of the minute's requests at a time and counts them off in memory, so
nearly every request costs no query, and all processes together never pass the limit.
"""

import math
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.models import Key

WINDOW = timedelta(minutes=1)
DRAWS_PER_WINDOW = 100


@dataclass
class Allowance:
    left: int = 0
    until: datetime | None = None
    is_last: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


allowances: dict[int, Allowance] = {}


def count_request(actor: Actor) -> None:
    limit = settings.DIBS_RATE_LIMIT
    if not limit or actor.key_id is None:
        return
    allowance = allowances.get(actor.key_id) or allowances.setdefault(actor.key_id, Allowance())
    with allowance.lock:
        now = timezone.now()
        if not _is_open(allowance.until, now) or not (allowance.left or allowance.is_last):
            _draw(allowance, actor.key_id, limit)
        if allowance.left:
            allowance.left -= 1
            return
        assert allowance.until is not None
        seconds = min(math.ceil((allowance.until - now).total_seconds()), WINDOW.seconds)
    raise Refusal(
        "rate_limited",
        f"This key may make {limit} requests a minute.",
        next=f"Repeat the call in {seconds} s. To wait for work, use wait_seconds.",
        retry_after=seconds,
    )


def _is_open(until: datetime | None, now: datetime) -> bool:
    """A window far ahead was opened before the clock was set back."""
    return until is not None and now < until <= now + 2 * WINDOW


def _draw(allowance: Allowance, key_id: int, limit: int) -> None:
    row = Key.objects.filter(pk=key_id)
    with transaction.atomic():
        locked = row.select_for_update(no_key=True)
        until, drawn = locked.values_list("window_ends_at", "window_requests").first() or (None, 0)
        now = timezone.now()
        if not _is_open(until, now):
            until, drawn = now + WINDOW, 0
        share = max(0, min(limit // DRAWS_PER_WINDOW or 1, limit - drawn))
        row.update(window_ends_at=until, window_requests=drawn + share)
    allowance.left, allowance.until, allowance.is_last = share, until, drawn + share >= limit
