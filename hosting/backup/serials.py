"""After a restore, nothing is numbered as something that was lost could have been."""

from django.db import transaction
from django.utils import timezone

from holds.models import Hold, Message
from hosting.backup import schema
from workspaces.models import Workspace


@transaction.atomic
def skip_lost_numbers() -> None:
    """Call it once the restored database is migrated."""
    Workspace.objects.update(restored_at=timezone.now())
    floors = [workspace.serial_floor for workspace in Workspace.objects.all()]
    for table in (Hold, Message):
        schema.set_last_id(table, max(schema.last_id(table), 1, *floors))
