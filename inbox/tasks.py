from celery import shared_task

from inbox import upkeep


@shared_task(name="inbox.upkeep")
def run_upkeep() -> None:
    upkeep.on_beat()
