from celery import shared_task
from django.utils import timezone

from operations import receipts


@shared_task(name="operations.forget_receipts")
def forget_receipts() -> None:
    receipts.forget_old(timezone.now())
