"""Sending what is due. Each webhook has one sender at a time, so a slow one delays only itself."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from operations.transactions import return_connection
from workspaces import log
from workspaces.actors import Actor
from workspaces.webhooks import messages, transport
from workspaces.webhooks.models import Delivery, Webhook

BACK_OFF = [
    timedelta(seconds=seconds) for seconds in (5, 30, 300, 1_800, 7_200, 18_000, 36_000, 36_000)
]
LONGEST_WAIT = timedelta(days=1)
SLACK_PAUSE_SECONDS = 1
TURN_SECONDS = 5
PRESUMED_DEAD_AFTER = timedelta(minutes=1)


def hand_out_turns() -> list[int]:
    """Reserve the webhooks that have something due, longest rested first, and return their ids."""
    now = timezone.now()
    # A turn that ends further ahead was given before the clock was set back.
    in_turn = Q(busy_until__gt=now, busy_until__lte=now + 2 * PRESUMED_DEAD_AFTER)
    rested = Webhook.objects.filter(~in_turn, enabled=True).exclude(wait_until__gt=now)
    ready = rested.filter(Exists(_due(now).filter(webhook=OuterRef("pk")))).order_by("busy_until")
    if not (ids := list(ready.values_list("pk", flat=True))):
        return []
    room = settings.DIBS_WEBHOOK_SENDERS - Webhook.objects.filter(in_turn).count()
    with transaction.atomic():
        reserved = {"busy_until": now + PRESUMED_DEAD_AFTER}
        return [pk for pk in ids[: max(room, 0)] if rested.filter(pk=pk).update(**reserved)]


def take_turn(webhook_id: int) -> None:
    """Send a reserved webhook's due deliveries, oldest first, for a few seconds."""
    deadline = time.monotonic() + TURN_SECONDS
    try:
        while time.monotonic() < deadline and (delivery := _take_next(webhook_id)):
            status = _attempt(delivery)
            if delivery.webhook.format == Webhook.Format.SLACK:
                # Also after a turn's last message, since the next turn may start at once.
                return_connection()
                time.sleep(SLACK_PAUSE_SECONDS)
            if status is None:
                break
    finally:
        with transaction.atomic():
            Webhook.objects.filter(pk=webhook_id).update(busy_until=timezone.now())


def _due(now: datetime) -> QuerySet[Delivery]:
    return Delivery.objects.filter(next_attempt_at__lte=now)


def _take_next(webhook_id: int) -> Delivery | None:
    """Put the delivery off before trying it: if this process dies, it comes round again."""
    now = timezone.now()
    due = _due(now).filter(webhook=webhook_id, webhook__enabled=True)
    due = due.exclude(webhook__wait_until__gt=now)
    delivery = (
        due.select_related("webhook", "entry__workspace").order_by("next_attempt_at", "pk").first()
    )
    if delivery and _change(delivery, next_attempt_at=now + PRESUMED_DEAD_AFTER):
        return delivery
    return None


def _attempt(delivery: Delivery) -> int | None:
    started = timezone.now()
    body, headers = messages.request_for(delivery, started)
    return_connection()
    try:
        answer = transport.post(delivery.webhook.url, body, headers)
        status, error = answer.status, _complaint(answer.status)
        wait = _wait_asked(answer) if error else timedelta()
    except transport.NotSent as failure:
        status, error, wait = None, str(failure)[:300], timedelta()
    now = timezone.now()
    if wait:
        _hold_back(delivery.webhook, now + wait)
        error += f" Nothing is sent to it for {wait.total_seconds():,.0f} s."
    state, retry_at = Delivery.State.FAILED if error else Delivery.State.DELIVERED, None
    if error and status != HTTPStatus.GONE and delivery.attempts < len(BACK_OFF):
        state, retry_at = Delivery.State.PENDING, now + max(BACK_OFF[delivery.attempts], wait)
    outcome = {"state": state, "status": status, "error": error, "next_attempt_at": retry_at}
    _change(delivery, attempts=delivery.attempts + 1, last_attempt_at=started, **outcome)
    if status == HTTPStatus.GONE:
        _disable(delivery)
    return status


def _wait_asked(answer: transport.Answer) -> timedelta:
    """`Retry-After` is seconds or a date. A 429 with neither still asks for a pause."""
    given = answer.retry_after
    if given.isascii() and given.isdigit():
        seconds = float(given)
    else:
        try:
            date = parsedate_to_datetime(given)
        except (ValueError, OverflowError):
            return BACK_OFF[0] if answer.status == HTTPStatus.TOO_MANY_REQUESTS else timedelta()
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - timezone.now()).total_seconds()
    return timedelta(seconds=min(max(seconds, 0), LONGEST_WAIT.total_seconds()))


@transaction.atomic
def _hold_back(webhook: Webhook, until: datetime) -> None:
    Webhook.objects.filter(pk=webhook.pk, url=webhook.url).update(wait_until=until)


def _complaint(status: int) -> str:
    if 200 <= status < 300:
        return ""
    redirect = " Redirects are not followed." if 300 <= status < 400 else ""
    return f"The receiver answered {status}.{redirect}"


@transaction.atomic
def _change(delivery: Delivery, **columns: Any) -> bool:
    """False if another sender, or a person sending it again, got there first."""
    as_read = Delivery.objects.filter(pk=delivery.pk, next_attempt_at=delivery.next_attempt_at)
    vars(delivery).update(columns)
    return bool(as_read.update(**columns))


@transaction.atomic
def _disable(delivery: Delivery) -> None:
    """With 410 Gone a receiver asks for no more."""
    webhook, server = delivery.webhook, Actor.server(delivery.entry.workspace)
    if Webhook.objects.filter(pk=webhook.pk, url=webhook.url, enabled=True).update(enabled=False):
        details = {"host": webhook.host, "reason": delivery.error}
        log.record(server, "webhook.disabled", f"webhook:{webhook.pk}", timezone.now(), **details)
