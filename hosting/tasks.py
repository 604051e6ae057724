from celery import shared_task
from django.utils import timezone

from hosting import retention


@shared_task(name="hosting.prune")
def prune() -> None:
    retention.prune(timezone.now())
