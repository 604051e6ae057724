"""The wall clock is set back an hour."""

from ipaddress import ip_network

from celery.beat import Service

from config.celery import app
from workspaces.webhooks import sending


def test_beat_keeps_its_pace(clock, monkeypatch):
    scheduler, sent = Service(app, scheduler_cls=app.conf.beat_scheduler).scheduler, []
    monkeypatch.setattr(scheduler, "apply_entry", lambda entry, **_: sent.append(entry.name))

    def upkeeps_in_a_minute():
        sent.clear()
        for _ in range(60):
            while scheduler.tick() <= 0:
                pass
            clock.advance(seconds=1.01)
        return sent.count("upkeep")

    before = upkeeps_in_a_minute()
    clock.advance(hours=-1)
    assert upkeeps_in_a_minute() == before == 5


def test_webhooks_get_their_turns(clock, boss, settings):
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    boss.create_webhook(url="http://127.0.0.1/never-called")
    clock.advance(hours=-1)
    boss.claim_task(task_id=boss.pool_issue())
    assert len(sending.hand_out_turns()) == 1
    assert sending.hand_out_turns() == []


def test_a_keys_use_is_still_noted(clock, boss):
    clock.advance(hours=-1)
    boss.inbox()
    assert boss.agent.keys.get().last_used_at == clock.now
