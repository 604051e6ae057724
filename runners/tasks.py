from functools import partial

from celery import shared_task

from operations.transactions import in_transaction
from runners import unattended
from workspaces.models import Workspace


@shared_task(name="runners.tell_of_gone")
def tell_of_gone() -> None:
    with_untold = Workspace.objects.filter(runners__finished=False, runners__missed_told=False)
    for workspace in with_untold.distinct():
        in_transaction(partial(unattended.tell_once, workspace))
