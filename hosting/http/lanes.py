"""Which threads do what. Heavy work has a few of its own, and so cannot crowd out a heartbeat."""

import threading

from django.conf import settings

from operations.refusal import Refusal
from operations.threads import Lane

SMALL_UPLOAD_BYTES = 256 * 1024
MOST_QUEUED_UPLOADS = 500


def _half_of_the_connections() -> threading.Semaphore | None:
    pool = settings.DATABASES["default"]["OPTIONS"].get("pool")
    return threading.Semaphore(max(1, pool["max_size"] // 2)) if pool else None


_heavy = _half_of_the_connections()

CALLS = Lane("calls", 12)
READINESS = Lane("readiness", 1)
# Python runs one thread at a time, so more of these would finish no sooner.
LARGE_UPLOADS = Lane("large-uploads", 2, _heavy)
SMALL_UPLOADS = Lane("small-uploads", 1, _heavy)
DOWNLOADS = Lane("downloads", 1, _heavy)
# These mostly wait for another server, and hold no connection meanwhile.
OUTSIDE = Lane("outside", 4)


def for_upload(size: int) -> Lane:
    """A CI job's small report does not wait for the end of a large import."""
    lane = SMALL_UPLOADS if size <= SMALL_UPLOAD_BYTES else LARGE_UPLOADS
    if lane.length >= MOST_QUEUED_UPLOADS:
        raise too_many_uploads()
    return lane


def too_many_uploads() -> Refusal:
    advice = "Nothing was stored. Send it again in a moment."
    return Refusal("busy", "Too many uploads are waiting.", next=advice, retry_after=10)
