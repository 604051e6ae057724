from celery import shared_task

from claims import sweep


@shared_task(name="claims.sweep")
def run_sweep() -> None:
    sweep.sweep()
