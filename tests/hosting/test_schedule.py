from config.celery import app


def test_the_worker_knows_every_scheduled_job():
    app.loader.import_default_modules()
    assert {job["task"] for job in app.conf.beat_schedule.values()} <= set(app.tasks)
