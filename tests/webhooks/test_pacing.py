"""Receivers that ask Dibs to slow down."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from operations.fields import stamp
from tests.support.receiver import send_due
from workspaces.webhooks import sending


def ping(api, hook, times=1):
    for _ in range(times):
        api.ping_webhook(webhook_id=hook["id"])


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (429, "120", 120),
        (503, "Mon, 04 Mar 2030 09:02:00 GMT", 120),
        (503, "Monday, 04-Mar-30 09:02:00 GMT", 120),
        (429, "Mon Mar  4 09:02:00 2030", 120),
        (429, "9" * 5_000, 86_400),
        (429, "Fri, 31 Dec 9999 23:59:59 -2300", 86_400),
        (429, "soon", 5),
        (429, None, 5),
    ],
    ids=lambda value: str(value)[:12],
)
def test_retry_after_holds_back_all_of_a_webhooks_deliveries(
    clock, boss, receiver, hook, status, header, seconds
):
    receiver.status, receiver.retry_after = status, header
    ping(boss, hook, times=3)
    send_due()
    tried = boss.list_deliveries(webhook_id=hook["id"])["items"][-1]
    assert tried["next_attempt_at"] == stamp(clock.now + timedelta(seconds=seconds))
    receiver.status = 200
    clock.advance(seconds=seconds - 1)
    ping(boss, hook)
    send_due()
    assert len(receiver.received) == 1
    clock.advance(seconds=1)
    send_due()
    assert len(boss.list_deliveries(webhook_id=hook["id"], state="delivered")["items"]) == 4


def test_a_wait_takes_no_sender_and_ends_with_the_url(settings, boss, receiver, hook):
    settings.DIBS_WEBHOOK_SENDERS = 1
    receiver.status, receiver.retry_after = 429, "3600"
    ping(boss, hook, times=2)
    send_due()
    receiver.status = 200
    ping(boss, boss.create_webhook(url=f"{receiver.url}/other"))
    send_due()
    boss.update_webhook(webhook_id=hook["id"], url=f"{receiver.url}/new")
    send_due()
    assert [request.path for request in receiver.received[1:]] == ["/other", "/new"]


@pytest.mark.parametrize(("form", "pauses"), [("slack", [1, 2, 3]), ("standard", [])])
def test_slack_alone_gets_a_second_after_each_message(monkeypatch, boss, receiver, form, pauses):
    slept = []
    timer = SimpleNamespace(
        monotonic=lambda: 0, sleep=lambda seconds: slept.append((len(receiver.received), seconds))
    )
    monkeypatch.setattr(sending, "time", timer)
    ping(boss, boss.create_webhook(url=receiver.url, format=form), times=3)
    send_due()
    assert (len(receiver.received), slept) == (3, [(sent, 1) for sent in pauses])
