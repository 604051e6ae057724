from celery import shared_task

from inbox import upkeep
from inbox.digest import history


@shared_task(name="inbox.upkeep")
def run_upkeep() -> None:
    upkeep.on_beat()


@shared_task(name="inbox.sample_pool")
def sample_pool() -> None:
    history.sample()
