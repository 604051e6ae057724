"""Races on real, concurrent connections. They need the `transactional_db` fixture."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction
from django.utils import timezone

from operations.sqlite.base import writers
from tests.support.api import Refused
from tests.support.services import eventually
from workspaces.models import Key


def outcome(call):
    """The call's reply, or its problem, made on this thread's own connection."""
    try:
        return call()
    except Refused as refusal:
        return refusal.problem
    finally:
        if not connection.in_atomic_block:
            connection.close()


def together(calls):
    """Start all the calls at one moment, and return their outcomes."""
    barrier = threading.Barrier(len(calls))

    def when_all_are_ready(call):
        barrier.wait()
        return outcome(call)

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(when_all_are_ready, calls))


def staged(first, second, between=lambda: None):
    """Both outcomes, with `first` uncommitted until `second` is seen to wait for it, or is done."""
    ran, may_commit = threading.Event(), threading.Event()

    def hold_open():
        with transaction.atomic():
            try:
                return outcome(first)
            finally:
                ran.set()
                may_commit.wait(60)

    # Noting a key's use takes a row lock, which must not be what the rival waits for.
    Key.objects.update(last_used_at=timezone.now())
    with ThreadPoolExecutor(2) as threads:
        leader = threads.submit(outcome, hold_open)
        try:
            assert ran.wait(60)
            between()
            rival = threads.submit(outcome, second)
            eventually(lambda: rival.done() or _someone_waits(), what="the second call")
        finally:
            may_commit.set()
        return leader.result(), rival.result()


def _someone_waits():
    if connection.vendor == "sqlite":
        return len(writers._line) > 1
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity"
            " WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.fetchone()[0] > 0
