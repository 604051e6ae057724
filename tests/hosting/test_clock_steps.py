"""The wall clock is set back an hour."""

from celery.beat import Service

from config.celery import app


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
