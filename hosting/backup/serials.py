"""After a restore, nothing is numbered as something that was lost could have been."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from holds.models import Hold, Message
from hosting.backup import schema
from tracker.models import Change
from workspaces.models import Workspace

TICK = timedelta(microseconds=1)


@transaction.atomic
def skip_lost_numbers() -> None:
    """Call it once the restored database is migrated."""
    now = timezone.now()
    # The clock that dated the last change may have been ahead of this one.
    last_change = Change.objects.aggregate(at=Max("at"))["at"]
    for workspace in Workspace.objects.all():
        workspace.earlier_restores = " ".join(at.isoformat() for at in workspace.restores)
        workspace.restored_at = max(now, last_change + TICK) if last_change else now
        workspace.save(update_fields=["earlier_restores", "restored_at"])
    floors = [workspace.serial_floor for workspace in Workspace.objects.all()]
    for table in (Hold, Message):
        schema.set_last_id(table, max(schema.last_id(table), 1, *floors))
