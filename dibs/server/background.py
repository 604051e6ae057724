"""Celery's worker and beat: as processes on Redis, or as threads of `dibs serve` without."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from dibs.server.launcher import server

STOP_SECONDS = 3


@click.command()
def worker() -> None:
    """Run Celery's worker. Needs DIBS_REDIS_URL."""
    with server():
        _on_redis().start(["--quiet", "worker", "--pool", "threads"])


@click.command()
def beat() -> None:
    """Run Celery's beat. Needs DIBS_REDIS_URL."""
    with server():
        _on_redis().start(["--quiet", "beat"])


@click.command()
def sweep() -> None:
    """Record abandoned claims now. Beat does this every hour."""
    with server():
        from claims.sweep import sweep as run_sweep

        click.echo(f"Lapsed claims recorded: {run_sweep()}.")


def _on_redis() -> Any:
    from django.conf import settings

    from config.celery import app

    if not settings.DIBS_REDIS_URL:
        raise click.ClickException("This needs DIBS_REDIS_URL. Without it, `dibs serve` runs both.")
    return app


@contextmanager
def embedded() -> Iterator[None]:
    """Run both in this process. Messages are in memory: whatever must survive is a row."""
    from celery.beat import EmbeddedService
    from celery.worker import state

    from config.celery import app

    app.conf.broker_transport_options = {"polling_interval": 0.2}
    app.loader.import_default_modules()
    controller = app.WorkController(
        pool_cls="threads",
        prefetch_multiplier=0,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    consumer = threading.Thread(target=controller.start, name="Worker", daemon=True)
    scheduler = EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler)
    consumer.start()
    scheduler.start()
    try:
        yield
    finally:
        scheduler.service.stop()
        state.should_stop = 0
        consumer.join(STOP_SECONDS)
