from celery import shared_task

from workspaces.webhooks import sending


@shared_task(name="webhooks.dispatch")
def dispatch() -> None:
    for webhook_id in sending.hand_out_turns():
        send.apply_async([webhook_id], expires=sending.PRESUMED_DEAD_AFTER.total_seconds() / 2)


@shared_task(name="webhooks.send")
def send(webhook_id: int) -> None:
    sending.take_turn(webhook_id)
