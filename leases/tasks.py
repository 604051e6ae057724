from celery import shared_task

from leases import upkeep
from workspaces.models import Workspace


@shared_task(name="leases.record_expiries")
def record_expiries() -> None:
    for workspace in Workspace.objects.all():
        upkeep.record_expiries(workspace)
