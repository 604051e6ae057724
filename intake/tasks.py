from celery import shared_task

from intake.github.sync import turns


@shared_task(name="github.poll")
def poll() -> None:
    turns.run_those_due()
