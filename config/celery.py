from typing import Any

from celery import Celery
from celery.signals import beat_init, setup_logging, task_postrun
from django.db import close_old_connections

# Celery's Django fix-up closes the whole connection pool around each task, which web threads share.
app = Celery("dibs", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(
    [
        "operations",
        "workspaces.webhooks",
        "inbox",
        "leases",
        "claims",
        "intake",
        "runners",
        "hosting",
    ]
)
app.set_default()


@setup_logging.connect
def keep_djangos_logging(**signal: Any) -> None:
    """With a receiver here, Celery adds no handlers of its own, which would not hide secrets."""


@beat_init.connect
def run_every_job_once(sender: Any, **signal: Any) -> None:
    """A server that restarts more often than a job's period would otherwise never run it."""
    for entry in list(sender.scheduler.schedule.values()):
        sender.scheduler.apply_entry(entry)


@task_postrun.connect
def return_connection(**signal: Any) -> None:
    close_old_connections()
